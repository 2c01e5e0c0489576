/* javaxfc.h - what a Java runtime needs besides: finalization at exit and thread suspension. */
#ifndef GC_JAVAXFC_H
#define GC_JAVAXFC_H

#include "gc.h"

GC_BEGIN_DECLS

/* Runs every registered finalizer, even of reachable objects, until none is left. */
GC_API void GC_finalize_all(void);

#ifdef GC_THREADS

/* A pthread_t, unless GC_PTHREAD_REDIRECTS_ONLY kept <pthread.h> out. */
#ifndef GC_SUSPEND_THREAD_ID
#define GC_SUSPEND_THREAD_ID void *
#endif

/* Stop a thread that has used the collector, and let it go on.  The calls do not nest, and take the
 * lock. */
GC_API void GC_suspend_thread(GC_SUSPEND_THREAD_ID thread);
GC_API void GC_resume_thread(GC_SUSPEND_THREAD_ID thread);

/* Returns nonzero if GC_suspend_thread has stopped the thread. */
GC_API int GC_is_thread_suspended(GC_SUSPEND_THREAD_ID thread);

#endif

GC_END_DECLS

#endif
