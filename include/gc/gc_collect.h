/* gc_collect.h - control when collections happen and how the heap grows.  Part of gc.h. */
#ifndef GLEANER_COLLECT_H
#define GLEANER_COLLECT_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* Performs a full collection, unless collection is disabled or the caller holds the lock. */
GC_API void GC_gcollect(void);

/* Like GC_gcollect, ignoring the stop function, and returns all free memory to the system. */
GC_API void GC_gcollect_and_unmap(void);

/* Polled during a collection with the lock held, perhaps with the world stopped.  A nonzero
 * result abandons the collection. */
typedef int (*GC_stop_func)(void);

/* Performs a full collection.  Returns 1, or 0 if it was abandoned or could not start. */
GC_API int GC_try_to_collect(GC_stop_func stop) GC_ATTR_NONNULL(1);

/* The stop function of GC_gcollect and of automatic collections.  Incremental steps and the
 * collections made for lack of memory do not poll it. */
GC_API void GC_set_stop_func(GC_stop_func stop) GC_ATTR_NONNULL(1);
GC_API GC_stop_func GC_get_stop_func(void);

/* Forbid all collections, explicit ones too, and allow them again.  The calls nest. */
GC_API void GC_disable(void);
GC_API void GC_enable(void);

/* Returns nonzero while collection is forbidden. */
GC_API int GC_is_disabled(void);

/* The number of GC_disable calls in force.  GC_INIT assigns it under GC_DONT_GC. */
#ifdef GC_DONT_GC
GC_API int GC_dont_gc;
#else
GC_API GC_ATTR_DEPRECATED int GC_dont_gc;
#endif

/* Whether allocation starts a collection only when the heap cannot grow.  Explicit ones still
 * run. */
GC_API void GC_set_disable_automatic_collection(int disable);
GC_API int GC_get_disable_automatic_collection(void);

/* Heap growth */

/* Grows the heap by this much, and keeps it that large until GC_gcollect_and_unmap.  Returns 1, or
 * 0 if it cannot. */
GC_API int GC_expand_hp(size_t bytes);

/* Limits the heap's size.  The default, 0, sets no limit. */
GC_API void GC_set_max_heap_size(GC_word bytes);

/* Trades time for space: a larger divisor collects more often and keeps the heap smaller. */
GC_API void GC_set_free_space_divisor(GC_word divisor);
GC_API GC_word GC_get_free_space_divisor(void);
GC_API GC_ATTR_DEPRECATED GC_word GC_free_space_divisor;

/* The least that is allocated between automatic collections, unless a memory limit is near. */
GC_API void GC_set_min_bytes_allocd(size_t bytes);
GC_API size_t GC_get_min_bytes_allocd(void);

/* Whether a full heap is collected before it grows, once a fair part of it is newly allocated. */
GC_API void GC_set_dont_expand(int dont_expand);
GC_API int GC_get_dont_expand(void);
GC_API GC_ATTR_DEPRECATED int GC_dont_expand;

/* Nonzero asks that the free part of the heap be used up before a collection starts. */
GC_API GC_ATTR_DEPRECATED int GC_use_entire_heap;

/* How many more collections to try when the heap cannot grow, before memory counts as exhausted. */
GC_API void GC_set_max_retries(GC_word retries);
GC_API GC_word GC_get_max_retries(void);
GC_API GC_ATTR_DEPRECATED GC_word GC_max_retries;

/* Whether GC_gcollect returns free memory to the system as GC_gcollect_and_unmap does. */
GC_API void GC_set_force_unmap_on_gcollect(int force);
GC_API int GC_get_force_unmap_on_gcollect(void);

/* Initialization never collects.  It counts as one collection unless this is set. */
GC_API void GC_set_dont_precollect(int dont_precollect);
GC_API int GC_get_dont_precollect(void);
GC_API GC_ATTR_DEPRECATED int GC_dont_precollect;

/* Only kept and returned: finalizers count towards a collection by the memory that they take. */
GC_API void GC_set_allocd_bytes_per_finalizer(GC_word bytes);
GC_API GC_word GC_get_allocd_bytes_per_finalizer(void);

/* Incremental collection */

/* Asks for collections in short steps, and sets a time limit if none was chosen.  It initializes
 * the collector, and does no more where writes cannot be tracked. */
GC_API void GC_enable_incremental(void);

/* Returns nonzero if incremental mode is on, and writes could be tracked at the last attempt. */
GC_API int GC_is_incremental_mode(void);

/* In incremental mode, begins a collection unless one is under way. */
GC_API void GC_start_incremental_collection(void);

/* Takes an incremental step if one is worthwhile; otherwise sweeps a little, or makes a whole
 * collection if one is due.  Returns nonzero while an incremental collection is under way. */
GC_API int GC_collect_a_little(void);

/* The goal for the length of one step, in milliseconds.  With GC_TIME_UNLIMITED, allocation starts
 * minor and full collections as it does outside incremental mode. */
#define GC_TIME_UNLIMITED 999999
GC_API void GC_set_time_limit(unsigned long milliseconds);
GC_API unsigned long GC_get_time_limit(void);
GC_API GC_ATTR_DEPRECATED unsigned long GC_time_limit;

/* The same goal, to the nanosecond. */
struct GC_timeval_s {
    unsigned long tv_ms;
    unsigned long tv_nsec; /* below 1,000,000 */
};
GC_API void GC_set_time_limit_tv(struct GC_timeval_s limit);
GC_API struct GC_timeval_s GC_get_time_limit_tv(void);

/* Only kept and returned: measured costs decide between minor and full collections. */
GC_API void GC_set_full_freq(int partial_collections);
GC_API int GC_get_full_freq(void);
GC_API GC_ATTR_DEPRECATED int GC_full_freq;

/* Only kept and returned: the time limit decides how much a step does. */
GC_API void GC_set_rate(int pages);
GC_API int GC_get_rate(void);

/* Only kept and returned: the amount written meanwhile decides when a collection finishes. */
GC_API void GC_set_max_prior_attempts(int attempts);
GC_API int GC_get_max_prior_attempts(void);

/* Returns GC_PROTECTS_NONE: tracking writes causes no signal and fails no system call. */
GC_API int GC_incremental_protection_needs(void);
#define GC_PROTECTS_NONE 0
#define GC_PROTECTS_POINTER_HEAP 1
#define GC_PROTECTS_PTRFREE_HEAP 2
#define GC_PROTECTS_STATIC_DATA 4
#define GC_PROTECTS_STACK 8

/* Only kept and returned: the kernel records every store, so the program need report none. */
GC_API void GC_set_manual_vdb_allowed(int allowed);
GC_API int GC_get_manual_vdb_allowed(void);

/* Does nothing, for the same reason. */
GC_API void GC_end_stubborn_change(const void *object) GC_ATTR_NONNULL(1);
#define GC_END_STUBBORN_CHANGE(object) GC_VARIANT_(end_stubborn_change)(object)

/* Stores a pointer in a slot, as an assignment does. */
GC_API void GC_ptr_store_and_dirty(void *slot, const void *value);
#define GC_PTR_STORE_AND_DIRTY(slot, value) GC_VARIANT_(ptr_store_and_dirty)(slot, value)

/* Does nothing. */
GC_API GC_ATTR_DEPRECATED void GC_change_stubborn(const void *object);
#define GC_CHANGE_STUBBORN(object) GC_change_stubborn(object)

GC_END_DECLS

#endif
