/* pause.h - one stop of the world, with the client's callbacks around it.
 *
 * Job:       stop, run a piece of the collector, start again, and keep the time.
 * Invariant: the start callback and the root hook are called as one pair in each pause that scans
 *            roots, even if the stop fails.  During a pause no client code runs but its event and
 *            root hooks, its filter of static roots, its stop function and its mark procedures;
 *            nothing calls malloc or stdio.
 * Locking:   the allocation lock, held exactly once: a client that holds it is promised that no
 *            collection happens.
 */
#ifndef COLLECT_PAUSE_H
#define COLLECT_PAUSE_H

#include "platform/compiler.h"

#include <gc/gc_mark.h>

struct pause_hooks {
    GC_on_collection_event_proc on_event;
    GC_start_callback_proc on_start;
};

/* In nanoseconds. */
struct pause_times {
    size_t count;
    uint64_t total, longest, last;
};

enum pause_roots { WITHOUT_ROOTS, WITH_ROOTS };

INTERNAL struct pause_hooks pause_hooks;
INTERNAL struct pause_times pause_times;

bool pause_is_allowed(void);
/* WITH_ROOTS, the work must call pause_push_roots() once.  False if the stop failed. */
bool pause_run(enum pause_roots roots, void (*work)(void *context), void *context);
void pause_push_roots(void);
void report_event(GC_EventType event);

#endif
