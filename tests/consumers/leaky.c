/* leaky.c - a program that knows nothing of Gleaner, leaks, and prints its peak memory in MiB.
 *
 * usage: leaky MIB
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { BLOCK_BYTES = 1024, BLOCKS_PER_MIB = 1024 };

static char *volatile latest;

static void leak_a_block(void)
{
    latest = malloc(BLOCK_BYTES);
    if (latest == NULL)
        abort();
    memset(latest, 1, BLOCK_BYTES);
}

int main(int argc, char **argv)
{
    struct rusage usage;
    if (argc != 2)
        return EXIT_FAILURE;
    for (long blocks = strtol(argv[1], NULL, 10) * BLOCKS_PER_MIB; blocks > 0; blocks--)
        leak_a_block();
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss / 1024);
    return EXIT_SUCCESS;
}
