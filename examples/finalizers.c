/* finalizers.c - finalizers close forgotten files, and a weak cache does not keep them open. */
#include <fcntl.h>
#include <gc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES = 100 };

struct file {
    int descriptor;
};

/* Hidden pointers keep nothing alive.  The collector zeroes each one when its file dies. */
static GC_hidden_pointer cache[FILES];
static int closed;

static void close_file(void *file, void *unused)
{
    (void)unused;
    close(((struct file *)file)->descriptor);
    closed++;
}

static struct file *open_file(int key)
{
    struct file *file = GC_NEW_ATOMIC(struct file);
    if (file == NULL || (file->descriptor = open("/dev/null", O_RDONLY)) < 0) {
        perror("finalizers");
        exit(EXIT_FAILURE);
    }
    GC_REGISTER_FINALIZER(file, close_file, NULL, NULL, NULL);
    cache[key] = GC_HIDE_POINTER(file);
    if (GC_GENERAL_REGISTER_DISAPPEARING_LINK((void **)&cache[key], file) == GC_NO_MEMORY)
        GC_abort_on_oom();
    return file;
}

static void *reveal(void *slot)
{
    GC_hidden_pointer hidden = *(GC_hidden_pointer *)slot;
    return hidden == 0 ? NULL : GC_REVEAL_POINTER(hidden);
}

/* The lock keeps a collection from coming between reading the pointer and revealing it. */
static struct file *find_file(int key)
{
    return GC_call_with_alloc_lock(reveal, &cache[key]);
}

int main(void)
{
    GC_INIT();
    GC_set_finalize_on_demand(1); /* Finalizers run only where this program asks for them. */

    struct file *kept = open_file(0);
    for (int key = 1; key < FILES; key++)
        open_file(key);
    GC_gcollect();
    GC_invoke_finalizers();

    int cached = 0;
    for (int key = 0; key < FILES; key++)
        cached += find_file(key) != NULL;
    printf("of %d files, finalizers closed %d and the cache still has %d\n", FILES, closed, cached);

    /* A stale word on the stack may keep a few more, so never count on a particular finalizer. */
    int as_promised = find_file(0) == kept && closed + cached == FILES && closed > FILES / 2;
    return as_promised ? EXIT_SUCCESS : EXIT_FAILURE;
}
