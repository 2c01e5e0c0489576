/* gc.h - the Gleaner garbage collector, through the interface of libgc 8.2.
 *
 * Allocate with GC_MALLOC and never free.  An object lives while a chain of pointers leads to it
 * from a root: a stack, a register, a static or thread-local variable, an uncollectable object or
 * a registered range.  Memory from malloc is not a root.
 *
 * This file covers starting up and includes a header for each other topic.  Those headers share
 * two conventions:
 *   - "The lock" is the allocation lock.  Its holder may take it again, but cannot start a
 *     collection.  A callback that runs with the world stopped must not allocate or use stdio.
 *   - A setting comes as a setter, a getter and often a deprecated variable, under one comment.
 */
#ifndef GC_H
#define GC_H

#include "gc_version.h"

#include "gc_allocate.h"
#include "gc_base.h"
#include "gc_collect.h"
#include "gc_debug.h"
#include "gc_finalize.h"
#include "gc_roots.h"
#include "gc_stats.h"
#include "gc_threads.h"

#ifdef GC_THREADS
#include "gc_pthread_redirects.h"
#endif

GC_BEGIN_DECLS

/* Returns the interface's version, as major << 16 | minor << 8 | micro. */
GC_API unsigned GC_get_version(void);

/* Initializes the collector, once.  The first allocation does so if the program has not. */
GC_API void GC_init(void);

/* Returns nonzero from initialization until GC_deinit. */
GC_API int GC_is_init_called(void);

/* Makes GC_is_init_called return 0 until the next GC_init.  It releases nothing. */
GC_API void GC_deinit(void);

GC_END_DECLS

/* Initializes the collector with the settings that were defined as macros before this header:
 *   with a value  GC_INITIAL_HEAP_SIZE, GC_MAXIMUM_HEAP_SIZE, GC_FREE_SPACE_DIVISOR,
 *                 GC_MAX_RETRIES, GC_FULL_FREQ, GC_TIME_LIMIT, GC_ALLOCD_BYTES_PER_FINALIZER and,
 *                 under GC_THREADS, GC_MARKERS, GC_SIG_SUSPEND and GC_SIG_THR_RESTART
 *   as switches   GC_DONT_GC, GC_DONT_EXPAND, GC_FORCE_UNMAP_ON_GCOLLECT, GC_IGNORE_WARN
 * It is a bare block because existing programs leave out the semicolon. */
#define GC_INIT()                                                                                  \
    {                                                                                              \
        GC_APPLY_HEAP_SETTINGS_                                                                    \
        GC_APPLY_PACING_SETTINGS_                                                                  \
        GC_APPLY_THREAD_SETTINGS_                                                                  \
        GC_init();                                                                                 \
        GC_APPLY_LATE_SETTINGS_                                                                    \
    }

/* The rest is not for programs.  Each macro is a statement if its setting is defined, and
 * otherwise empty. */
#define GC_APPLY_HEAP_SETTINGS_ GC_APPLY_MAXIMUM_ GC_APPLY_EXPAND_ GC_APPLY_UNMAP_ GC_APPLY_RETRIES_
#define GC_APPLY_PACING_SETTINGS_                                                                  \
    GC_APPLY_DONT_GC_ GC_APPLY_DIVISOR_ GC_APPLY_FREQ_ GC_APPLY_TIME_ GC_APPLY_FINALIZER_
#define GC_APPLY_THREAD_SETTINGS_ GC_APPLY_MARKERS_ GC_APPLY_SUSPEND_ GC_APPLY_RESTART_
#define GC_APPLY_LATE_SETTINGS_ GC_APPLY_WARN_ GC_APPLY_INITIAL_

#ifdef GC_MAXIMUM_HEAP_SIZE
#define GC_APPLY_MAXIMUM_ GC_set_max_heap_size(GC_MAXIMUM_HEAP_SIZE);
#else
#define GC_APPLY_MAXIMUM_
#endif

#ifdef GC_DONT_EXPAND
#define GC_APPLY_EXPAND_ GC_set_dont_expand(1);
#else
#define GC_APPLY_EXPAND_
#endif

#ifdef GC_FORCE_UNMAP_ON_GCOLLECT
#define GC_APPLY_UNMAP_ GC_set_force_unmap_on_gcollect(1);
#else
#define GC_APPLY_UNMAP_
#endif

#ifdef GC_MAX_RETRIES
#define GC_APPLY_RETRIES_ GC_set_max_retries(GC_MAX_RETRIES);
#else
#define GC_APPLY_RETRIES_
#endif

#ifdef GC_DONT_GC
#define GC_APPLY_DONT_GC_ GC_dont_gc = 1;
#else
#define GC_APPLY_DONT_GC_
#endif

#ifdef GC_FREE_SPACE_DIVISOR
#define GC_APPLY_DIVISOR_ GC_set_free_space_divisor(GC_FREE_SPACE_DIVISOR);
#else
#define GC_APPLY_DIVISOR_
#endif

#ifdef GC_FULL_FREQ
#define GC_APPLY_FREQ_ GC_set_full_freq(GC_FULL_FREQ);
#else
#define GC_APPLY_FREQ_
#endif

#ifdef GC_TIME_LIMIT
#define GC_APPLY_TIME_ GC_set_time_limit(GC_TIME_LIMIT);
#else
#define GC_APPLY_TIME_
#endif

#ifdef GC_ALLOCD_BYTES_PER_FINALIZER
#define GC_APPLY_FINALIZER_ GC_set_allocd_bytes_per_finalizer(GC_ALLOCD_BYTES_PER_FINALIZER);
#else
#define GC_APPLY_FINALIZER_
#endif

#if defined(GC_THREADS) && defined(GC_MARKERS)
#define GC_APPLY_MARKERS_ GC_set_markers_count(GC_MARKERS);
#else
#define GC_APPLY_MARKERS_
#endif

#if defined(GC_THREADS) && defined(GC_SIG_SUSPEND)
#define GC_APPLY_SUSPEND_ GC_set_suspend_signal(GC_SIG_SUSPEND);
#else
#define GC_APPLY_SUSPEND_
#endif

#if defined(GC_THREADS) && defined(GC_SIG_THR_RESTART)
#define GC_APPLY_RESTART_ GC_set_thr_restart_signal(GC_SIG_THR_RESTART);
#else
#define GC_APPLY_RESTART_
#endif

#ifdef GC_IGNORE_WARN
#define GC_APPLY_WARN_ GC_set_warn_proc(GC_ignore_warn_proc);
#else
#define GC_APPLY_WARN_
#endif

#ifdef GC_INITIAL_HEAP_SIZE
static __inline__ void GC_grow_heap_to_(size_t wanted)
{
    size_t present = GC_get_heap_size();
    if (wanted > present)
        GC_expand_hp(wanted - present);
}
#define GC_APPLY_INITIAL_ GC_grow_heap_to_(GC_INITIAL_HEAP_SIZE);
#else
#define GC_APPLY_INITIAL_
#endif

#endif
