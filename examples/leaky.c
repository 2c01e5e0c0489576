/* leaky.c - a service that forgets to free each reply.  Run it with and without the preload. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { REQUESTS = 2000000, REPLY_BYTES = 500 };

static size_t serve(int request)
{
    char *reply = malloc(REPLY_BYTES);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the leak is the example. */
    return reply ? (size_t)snprintf(reply, REPLY_BYTES, "reply to request %d", request) : 0;
}

int main(void)
{
    size_t sent = 0;
    for (int request = 0; request < REQUESTS; request++)
        sent += serve(request);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("sent %zu bytes, with a peak of %ld MiB\n", sent, usage.ru_maxrss / 1024);
}
