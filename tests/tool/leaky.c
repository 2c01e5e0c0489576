/* A program with planted leaks.  The scripts find its lines by their comments.
 *
 * usage: leaky [clean | leak | fork | serve] [STATUS]
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

struct node {
    struct node *next;
    char *name;
};

static void *volatile kept, *volatile last;

static SEPARATE void *xmalloc(size_t bytes)
{
    void *block = malloc(bytes); /* wrapper */
    if (block == NULL)
        abort();
    return memset(block, 0, bytes);
}

static SEPARATE void lose_often(void)
{
    for (int i = 0; i < 1000; i++)
        last = xmalloc(24); /* often */
}

static inline __attribute__((always_inline)) void lose_inline(void)
{
    last = xmalloc(24); /* inlined */
}

static SEPARATE void lose_once(void)
{
    lose_inline(); /* once */
    last = calloc(3, 33333);
    last = realloc(xmalloc(10), 777);
}

static SEPARATE char *new_name(void)
{
    return xmalloc(50); /* name */
}

static SEPARATE void lose_list(void)
{
    struct node *head = NULL;
    for (volatile int i = 0; i < 5; i++) {
        struct node *node = xmalloc(sizeof *node); /* node */
        *node = (struct node){head, new_name()};
        head = node;
    }
    last = head;
}

static SEPARATE void lose_in_child(void)
{
    last = xmalloc(4321);
}

/* A stale pointer would hide a leak. */
static SEPARATE void forget(void)
{
    char stack[16384];
    explicit_bzero(stack, sizeof stack);
    last = NULL;
    free(xmalloc(1));
}

/* Leaks for each line of its input, and says so in a file named by the line. */
static void serve(void)
{
    char line[100];
    while (scanf("%99s", line) == 1) {
        lose_often();
        forget();
        FILE *file = fopen(line, "w");
        if (file == NULL)
            abort();
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
}

int main(int count, char **arguments)
{
    const char *task = count > 1 ? arguments[1] : "clean";
    kept = xmalloc(1 << 20); /* kept */
    if (strcmp(task, "serve") == 0)
        serve();
    if (strcmp(task, "fork") == 0) {
        if (fork() == 0)
            lose_in_child();
        else if (wait(NULL) > 0)
            lose_often();
    }
    if (strcmp(task, "leak") == 0) {
        lose_often();
        lose_once();
        lose_list();
    }
    forget();
    return count > 2 ? (int)strtol(arguments[2], NULL, 10) : 0;
}
