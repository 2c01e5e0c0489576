/* gc_stats.h - observe the collector: counters, events and messages.  Part of gc.h.
 *
 * Sizes are in bytes.  The getters of a single counter take no lock, so callbacks may use them.
 * What another thread has allocated or freed may be counted a little later.
 */
#ifndef GLEANER_STATS_H
#define GLEANER_STATS_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* The number of collections so far, minor ones included. */
GC_API GC_word GC_get_gc_no(void);
GC_API GC_ATTR_DEPRECATED GC_word GC_gc_no;

/* Returns the heap's size, free space included, less what went back to the system. */
GC_API size_t GC_get_heap_size(void);

/* Returns a lower bound on the free space within that size. */
GC_API size_t GC_get_free_bytes(void);

/* Returns how far the heap has shrunk from its largest size. */
GC_API size_t GC_get_unmapped_bytes(void);

/* Returns how much was allocated since the last collection. */
GC_API size_t GC_get_bytes_since_gc(void);

/* Returns how much was freed explicitly since the last collection. */
GC_API size_t GC_get_expl_freed_bytes_since_gc(void);

/* Returns how much was ever allocated. */
GC_API size_t GC_get_total_bytes(void);

/* Returns how much was ever obtained from the system, including what went back. */
GC_API size_t GC_get_obtained_from_os_bytes(void);

/* Returns the total size of the blocks that hold objects.  Takes the lock. */
GC_API size_t GC_get_memory_use(void);

/* The amount of memory that no collection can reclaim: that of uncollectable objects. */
GC_API void GC_set_non_gc_bytes(GC_word bytes);
GC_API GC_word GC_get_non_gc_bytes(void);
GC_API GC_ATTR_DEPRECATED GC_word GC_non_gc_bytes;

/* Reads five counters at one instant, under the lock.  Any argument may be NULL. */
GC_API void GC_get_heap_usage_safe(GC_word *heap_size, GC_word *free_bytes, GC_word *unmapped_bytes,
                                   GC_word *bytes_since_gc, GC_word *total_bytes);

/* All the counters.  New fields go at the end. */
struct GC_prof_stats_s {
    GC_word heapsize_full;             /* the heap's size plus unmapped_bytes */
    GC_word free_bytes_full;           /* its free space plus unmapped_bytes */
    GC_word unmapped_bytes;            /* given back to the system */
    GC_word bytes_allocd_since_gc;     /* allocated since the last collection */
    GC_word allocd_bytes_before_gc;    /* allocated before it */
    GC_word non_gc_bytes;              /* in uncollectable objects */
    GC_word gc_no;                     /* collections so far */
    GC_word markers_m1;                /* markers besides the collecting thread */
    GC_word bytes_reclaimed_since_gc;  /* reclaimed by the last collection, roughly */
    GC_word reclaimed_bytes_before_gc; /* reclaimed by earlier ones, roughly */
    GC_word expl_freed_bytes_since_gc; /* freed explicitly since the last collection */
    GC_word obtained_from_os_bytes;    /* ever obtained from the system */
};

/* Fills a structure of the given size under the lock, setting any fields beyond those above to -1.
 * Returns how many bytes hold real counters. */
GC_API size_t GC_get_prof_stats(struct GC_prof_stats_s *stats, size_t bytes);

#ifdef GC_THREADS
/* The same, for a caller that holds the lock. */
GC_API size_t GC_get_prof_stats_unsafe(struct GC_prof_stats_s *stats, size_t bytes);
#endif

/* Returns the size that a request of 0 to 2048 bytes is rounded up to, or else (size_t)-1. */
GC_API size_t GC_get_size_map_at(int bytes);

/* Starts timing full collections. */
GC_API void GC_start_performance_measurement(void);

/* Returns the milliseconds that their pauses have taken since.  Incremental ones do not count. */
GC_API unsigned long GC_get_full_gc_total_time(void);

/* Events */

/* The stages of a collection.  The last two concern one thread and go to the thread hook. */
typedef enum {
    GC_EVENT_START,
    GC_EVENT_MARK_START,
    GC_EVENT_MARK_END,
    GC_EVENT_RECLAIM_START,
    GC_EVENT_RECLAIM_END,
    GC_EVENT_END,
    GC_EVENT_PRE_STOP_WORLD,
    GC_EVENT_POST_STOP_WORLD,
    GC_EVENT_PRE_START_WORLD,
    GC_EVENT_POST_START_WORLD,
    GC_EVENT_THREAD_SUSPENDED,
    GC_EVENT_THREAD_UNSUSPENDED
} GC_EventType;

/* The hook told of each stage, or NULL.  The lock is held, and the world may be stopped. */
typedef void (*GC_on_collection_event_proc)(GC_EventType event);
GC_API void GC_set_on_collection_event(GC_on_collection_event_proc hook);
GC_API GC_on_collection_event_proc GC_get_on_collection_event(void);

#ifdef GC_THREADS
/* The hook told of each pthread_t that is stopped or resumed, or NULL.  The lock is held. */
typedef void (*GC_on_thread_event_proc)(GC_EventType event, void *thread);
GC_API void GC_set_on_thread_event(GC_on_thread_event_proc hook);
GC_API GC_on_thread_event_proc GC_get_on_thread_event(void);
#endif

/* The hook told of the heap's new size, or NULL.  The lock is held. */
typedef void (*GC_on_heap_resize_proc)(GC_word bytes);
GC_API void GC_set_on_heap_resize(GC_on_heap_resize_proc hook);
GC_API GC_on_heap_resize_proc GC_get_on_heap_resize(void);
GC_API GC_ATTR_DEPRECATED GC_on_heap_resize_proc GC_on_heap_resize;

/* Messages */

/* The hook that reports a warning, given a printf format and its one argument. */
typedef void (*GC_warn_proc)(char *format, GC_word argument);
GC_API void GC_set_warn_proc(GC_warn_proc hook) GC_ATTR_NONNULL(1);
GC_API GC_warn_proc GC_get_warn_proc(void);

/* A warning hook that stays silent unless statistics are being printed. */
GC_API void GC_ignore_warn_proc(char *format, GC_word argument);

/* The hook called just before the collector stops the program.  The message may be NULL. */
typedef void (*GC_abort_func)(const char *message);
GC_API void GC_set_abort_func(GC_abort_func hook) GC_ATTR_NONNULL(1);
GC_API GC_abort_func GC_get_abort_func(void);

/* Sends the collector's log to this file descriptor. */
GC_API void GC_set_log_fd(int fd);

GC_END_DECLS

#endif
