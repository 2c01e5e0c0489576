/* pthreads.c - the calls that gc.h puts in place of libc's.  The collector finds threads, their
 * results and libraries by itself, so most have nothing to add. */
#include "src/collect/startup.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

struct start {
    void *(*routine)(void *);
    void *argument;
};

static void *start_registered(void *context)
{
    struct start start = *(struct start *)context;
    struct thread *self = collector_enter();
    if (self != NULL)
        self->registered = true;
    GC_free(context);
    return start.routine(start.argument);
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                      void *argument)
{
    GC_allow_register_threads();
    struct start *start = GC_malloc_uncollectable(sizeof *start);
    if (start == NULL)
        return EAGAIN;
    *start = (struct start){routine, argument};
    int error = pthread_create(thread, attributes, start_registered, start);
    if (error != 0)
        GC_free(start);
    return error;
}

int GC_pthread_join(pthread_t thread, void **result)
{
    return pthread_join(thread, result);
}

int GC_pthread_detach(pthread_t thread)
{
    return pthread_detach(thread);
}

int GC_pthread_cancel(pthread_t thread)
{
    return pthread_cancel(thread);
}

void GC_pthread_exit(void *result)
{
    pthread_exit(result);
}

int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old_set)
{
    if (set == NULL || how == SIG_UNBLOCK)
        return pthread_sigmask(how, set, old_set);
    sigset_t allowed = *set;
    sigdelset(&allowed, os_spare_signal());
    return pthread_sigmask(how, &allowed, old_set);
}

void *GC_dlopen(const char *path, int flags)
{
    return dlopen(path, flags);
}
