/* gc_threads.h - threads, their stacks, the allocation lock and fork.  Part of gc.h.
 *
 * Gleaner finds every thread by itself, however it was created, so none needs to register.
 */
#ifndef GLEANER_THREADS_H
#define GLEANER_THREADS_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* Calls the function with the lock held, so that no collection runs and no link is cleared. */
GC_API void *GC_call_with_alloc_lock(GC_fn_type function, void *data) GC_ATTR_NONNULL(1);

/* Calls a function that neither allocates nor touches heap pointers.  Meanwhile collections do not
 * interrupt this thread, and scan only the frames outside the call. */
GC_API void *GC_do_blocking(GC_fn_type function, void *data) GC_ATTR_NONNULL(1);

/* From inside GC_do_blocking, calls a function that may use the heap again. */
GC_API void *GC_call_with_gc_active(GC_fn_type function, void *data) GC_ATTR_NONNULL(1);

/* Stacks */

/* The bottom of a stack: its highest address, where its oldest frame lies. */
struct GC_stack_base {
    void *mem_base;
};

/* Finds the bottom of this thread's own stack.  Returns GC_SUCCESS. */
GC_API int GC_get_stack_base(struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Calls the function with a stack bottom that covers its frame and those that it calls. */
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *data);
GC_API void *GC_call_with_stack_base(GC_stack_base_func function, void *data) GC_ATTR_NONNULL(1);

/* Stores the bottom on record for this thread, and returns a handle for GC_set_stackbottom. */
GC_API void *GC_get_my_stackbottom(struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Records that a thread, or this one if the handle is NULL, now runs on another stack.  Its own
 * stack is still scanned. */
GC_API void GC_set_stackbottom(void *thread, const struct GC_stack_base *base) GC_ATTR_NONNULL(2);

/* The stack bottom of the thread that initialized the collector.  A runtime may assign it whenever
 * it switches fibers. */
GC_API GC_ATTR_DEPRECATED char *GC_stackbottom;

/* Fork */

/* Does nothing: the collector always makes fork safe. */
GC_API void GC_set_handle_fork(int mode);

/* Do what the collector does just before fork, and just after it in the parent and in the child.
 * They nest within that, so calling them around fork is harmless. */
GC_API void GC_atfork_prepare(void);
GC_API void GC_atfork_parent(void);
GC_API void GC_atfork_child(void);

/* Lets the program's mark procedures run on marker threads, which start when there is work for
 * them.  GC_pthread_create does so too. */
GC_API void GC_start_mark_threads(void);

#ifdef GC_THREADS

/* Take and release the lock.  The calls nest.  Without GC_THREADS they do nothing. */
GC_API void GC_alloc_lock(void);
GC_API void GC_alloc_unlock(void);

/* Sets the most markers to use, counting the collecting thread, before initialization.  The
 * default, 0, follows the number of usable processors. */
GC_API void GC_set_markers_count(unsigned markers);

/* The most markers besides the collecting thread.  It may be 0 until GC_start_mark_threads. */
GC_API int GC_get_parallel(void);
GC_API GC_ATTR_DEPRECATED int GC_parallel;

/* The same as GC_start_mark_threads.  Threads may register without it. */
GC_API void GC_allow_register_threads(void);

/* Registers this thread and its stack's bottom.  Returns GC_SUCCESS, GC_DUPLICATE or
 * GC_NO_MEMORY. */
GC_API int GC_register_my_thread(const struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Declares that this thread has finished with the heap, so collections neither stop nor scan it
 * until it allocates or registers again.  Returns GC_SUCCESS. */
GC_API int GC_unregister_my_thread(void);

/* Returns nonzero if this thread is registered. */
GC_API int GC_thread_is_registered(void);

/* Does nothing: each collection finds both stacks by itself. */
GC_API void GC_register_altstack(void *stack, GC_word stack_bytes, void *altstack,
                                 GC_word altstack_bytes);

/* The suspend signal stops a thread only when the kernel refuses to queue the usual one.  The
 * restart signal is only kept and returned.  The setters do nothing after initialization. */
GC_API void GC_set_suspend_signal(int signal_number);
GC_API int GC_get_suspend_signal(void);
GC_API void GC_set_thr_restart_signal(int signal_number);
GC_API int GC_get_thr_restart_signal(void);

/* Take the lock and stop all other threads, then undo both.  If one cannot be stopped, a warning
 * says so and all go on running. */
GC_API void GC_stop_world_external(void);
GC_API void GC_start_world_external(void);

#else

#define GC_alloc_lock() ((void)0)
#define GC_alloc_unlock() ((void)0)

#endif

GC_END_DECLS

#endif
