/* creation.c - stand in for pthread_create, since musl forgets a thread as soon as it ends.  One
 * that never met the collector could otherwise hold an object's only pointer, as its result. */
#include "platform/roots.h"

#include <dlfcn.h>
#include <errno.h>

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>

typedef int creator(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                    void *argument);

/* Only a static program can link to it, and only a dynamic one has dlsym. */
extern creator static_pthread_create __asm__("__pthread_create") __attribute__((weak));

struct creation {
    creator *create;
    pthread_t *thread;
    const pthread_attr_t *attributes;
    void *(*routine)(void *);
    void *argument;
    int error;
};

static creator *find_libc_creator(void)
{
    static volatile AO_t found; /* needs no ordering: it only ever gets one value */
    if (AO_load(&found) == 0)
        AO_store(&found, static_pthread_create ? (AO_t)static_pthread_create
                                               : (AO_t)dlsym(RTLD_NEXT, "pthread_create"));
    return (creator *)AO_load(&found);
}

/* Under the lock, no collection comes between the thread's end and the note. */
static void *create_and_note(void *context)
{
    struct creation *call = context;
    pthread_t thread;
    call->error = call->create(&thread, call->attributes, call->routine, call->argument);
    if (call->error == 0) {
        *call->thread = thread;
        os_keep_thread_result(thread);
    }
    return NULL;
}

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*routine)(void *), void *argument)
{
    struct creation call = {find_libc_creator(), thread, attributes, routine, argument, EAGAIN};
    if (call.create != NULL)
        GC_call_with_alloc_lock(create_and_note, &call);
    return call.error;
}
