/* gc_pthread_redirects.h - route thread calls through the collector.  gc.h includes this under
 * GC_THREADS.
 *
 * Gleaner also finds threads that bypass these wrappers.  GC_NO_THREAD_REDIRECTS keeps the
 * declarations alone and GC_PTHREAD_REDIRECTS_ONLY the macros alone.  GC_NO_DLOPEN,
 * GC_NO_PTHREAD_SIGMASK and GC_NO_PTHREAD_CANCEL each leave out one wrapper.
 */
#ifndef GC_PTHREAD_REDIRECTS_H
#define GC_PTHREAD_REDIRECTS_H

#include "gc_config_macros.h"

#if defined(GC_THREADS) && !defined(GC_PTHREAD_REDIRECTS_ONLY)

/* The system's declarations must be read before the macros below rename them. */
#include <pthread.h>
#ifndef GC_NO_DLOPEN
#include <dlfcn.h>
#endif
#ifndef GC_NO_PTHREAD_SIGMASK
#include <signal.h>
#endif

/* How javaxfc.h names a thread. */
#ifndef GC_SUSPEND_THREAD_ID
#define GC_SUSPEND_THREAD_ID pthread_t
#endif

#ifndef GC_PTHREAD_CREATE_CONST
#define GC_PTHREAD_CREATE_CONST const
#endif
#ifndef GC_PTHREAD_EXIT_ATTRIBUTE
#define GC_PTHREAD_EXIT_ATTRIBUTE __attribute__((__noreturn__))
#endif

GC_BEGIN_DECLS

/* Like pthread_create.  The thread starts registered; its argument is kept alive until it runs,
 * and its result until it is joined. */
GC_API int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*start)(void *), void *argument);

/* The same as pthread_join and pthread_detach. */
GC_API int GC_pthread_join(pthread_t thread, void **result);
GC_API int GC_pthread_detach(pthread_t thread);

/* The same as pthread_exit. */
GC_API void GC_pthread_exit(void *result) GC_PTHREAD_EXIT_ATTRIBUTE;

#ifndef GC_NO_PTHREAD_CANCEL
/* The same as pthread_cancel. */
GC_API int GC_pthread_cancel(pthread_t thread);
#endif

/* In strict ISO C, <signal.h> has neither SIG_BLOCK nor sigset_t. */
#if !defined(GC_NO_PTHREAD_SIGMASK) && (defined(SIG_BLOCK) || defined(GC_PTHREAD_SIGMASK_NEEDED))
/* Like pthread_sigmask, but never blocks the suspend signal. */
GC_API int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old_set);
#endif

#ifndef GC_NO_DLOPEN
/* Calls dlopen. */
GC_API void *GC_dlopen(const char *path, int flags);
#endif

GC_END_DECLS

#endif

#if defined(GC_THREADS) && !defined(GC_NO_THREAD_REDIRECTS) && !defined(GC_USE_LD_WRAP)

#undef pthread_create
#define pthread_create GC_pthread_create
#undef pthread_join
#define pthread_join GC_pthread_join
#undef pthread_detach
#define pthread_detach GC_pthread_detach
#undef pthread_exit
#define pthread_exit GC_pthread_exit

#ifndef GC_NO_PTHREAD_CANCEL
#undef pthread_cancel
#define pthread_cancel GC_pthread_cancel
#endif

#ifndef GC_NO_PTHREAD_SIGMASK
#undef pthread_sigmask
#define pthread_sigmask GC_pthread_sigmask
#endif

#ifndef GC_NO_DLOPEN
#undef dlopen
#define dlopen GC_dlopen
#endif

#endif

#endif
