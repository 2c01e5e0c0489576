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

/* Finds the bottom of this thread's stack.  Returns GC_SUCCESS or GC_UNIMPLEMENTED. */
GC_API int GC_get_stack_base(struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Calls the function with a stack bottom that covers its frame and those that it calls. */
typedef void *(*GC_stack_base_func)(struct GC_stack_base *base, void *data);
GC_API void *GC_call_with_stack_base(GC_stack_base_func function, void *data) GC_ATTR_NONNULL(1);

/* Stores the bottom on record for this thread, and returns a handle for GC_set_stackbottom. */
GC_API void *GC_get_my_stackbottom(struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Records that a thread, or this one if the handle is NULL, now runs on another stack.  After
 * initialization the caller must hold the lock. */
GC_API void GC_set_stackbottom(void *thread, const struct GC_stack_base *base) GC_ATTR_NONNULL(2);

/* The bottom of the main thread's stack.  A runtime may assign it whenever it switches fibers. */
GC_API GC_ATTR_DEPRECATED char *GC_stackbottom;

/* Fork */

/* Chooses, before initialization, who makes fork safe.  By default the collector does; -1 says
 * that the program will, with the three calls below. */
GC_API void GC_set_handle_fork(int mode);

/* Call these just before fork, and just after it in the parent and in the child.  They do nothing
 * where the collector handles fork itself. */
GC_API void GC_atfork_prepare(void);
GC_API void GC_atfork_parent(void);
GC_API void GC_atfork_child(void);

/* Lets the collector start its marker threads, as in a child after fork. */
GC_API void GC_start_mark_threads(void);

#ifdef GC_THREADS

/* Take and release the lock, which is not recursive.  Without GC_THREADS they do nothing. */
GC_API void GC_alloc_lock(void);
GC_API void GC_alloc_unlock(void);

/* Sets the number of markers, counting the collecting thread, before initialization.  The default,
 * 0, follows the number of usable processors. */
GC_API void GC_set_markers_count(unsigned markers);

/* The number of markers besides the collecting thread. */
GC_API int GC_get_parallel(void);
GC_API GC_ATTR_DEPRECATED int GC_parallel;

/* Announces that threads will register themselves. */
GC_API void GC_allow_register_threads(void);

/* Registers this thread and its stack's bottom.  Returns GC_SUCCESS or GC_DUPLICATE. */
GC_API int GC_register_my_thread(const struct GC_stack_base *base) GC_ATTR_NONNULL(1);

/* Declares that this thread has finished with the heap, so collections neither stop nor scan it.
 * Returns GC_SUCCESS. */
GC_API int GC_unregister_my_thread(void);

/* Returns nonzero if this thread is registered. */
GC_API int GC_thread_is_registered(void);

/* Describes this thread's ordinary stack and its alternate signal stack. */
GC_API void GC_register_altstack(void *stack, GC_word stack_bytes, void *altstack,
                                 GC_word altstack_bytes);

/* The signals that the program leaves to the collector for stopping and restarting threads.  Set
 * them before initialization. */
GC_API void GC_set_suspend_signal(int signal_number);
GC_API int GC_get_suspend_signal(void);
GC_API void GC_set_thr_restart_signal(int signal_number);
GC_API int GC_get_thr_restart_signal(void);

/* Take the lock and stop all other threads, then undo both. */
GC_API void GC_stop_world_external(void);
GC_API void GC_start_world_external(void);

#else

#define GC_alloc_lock() ((void)0)
#define GC_alloc_unlock() ((void)0)

#endif

GC_END_DECLS

#endif
