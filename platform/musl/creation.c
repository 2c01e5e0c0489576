/* creation.c - stand in for pthread_create, since musl forgets a thread as soon as it ends.  One
 * that never met the collector could otherwise hold an object's only pointer, as its result. */
#include "platform/process.h"
#include "platform/roots.h"

#include <dlfcn.h>
#include <errno.h>
#include <gc/gc.h>

typedef int creator(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                    void *argument);

/* Only a static program can link to it, and only a dynamic one has dlsym. */
extern creator static_pthread_create __asm__("__pthread_create") __attribute__((weak));

enum stage { CREATED, NOTED, COPIED };

/* On the creator's stack, where the argument is a root. */
struct start {
    void *(*routine)(void *);
    void *argument;
    volatile unsigned stage;
};

static creator *look_up_libc_creator(void)
{
    if (static_pthread_create != NULL)
        return static_pthread_create;
    /* libc comes before Gleaner if another library or dlopen has loaded that. */
    void *next = dlsym(RTLD_NEXT, "pthread_create");
    return (creator *)(next ? next : dlsym(RTLD_DEFAULT, "pthread_create"));
}

static creator *libc_creator(void)
{
    static volatile AO_t found; /* needs no ordering: it only ever gets one value */
    if (AO_load(&found) == 0)
        AO_store(&found, (AO_t)look_up_libc_creator());
    return (creator *)AO_load(&found);
}

static void announce(struct start *start, enum stage stage)
{
    AO_int_store_release(&start->stage, stage); /* pairs with await() */
    os_wake_one(&start->stage);
}

static void await(struct start *start, enum stage stage)
{
    for (unsigned seen; (seen = AO_int_load_acquire(&start->stage)) != stage;)
        os_wait(&start->stage, seen, FOREVER);
}

/* It waits for the note and takes no lock itself, since its creator may hold that. */
static void *start_once_noted(void *context)
{
    struct start *start = context;
    await(start, NOTED);
    void *(*routine)(void *) = start->routine, *argument = start->argument;
    announce(start, COPIED);
    return routine(argument);
}

static void *note(void *thread)
{
    os_keep_thread_result((pthread_t)thread);
    return NULL;
}

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*routine)(void *), void *argument)
{
    struct start start = {routine, argument, CREATED};
    creator *create = libc_creator();
    int error = create ? create(thread, attributes, start_once_noted, &start) : EAGAIN;
    if (error != 0)
        return error;
    GC_call_with_alloc_lock(note, (void *)*thread);
    announce(&start, NOTED);
    await(&start, COPIED);
    return 0;
}
