#include "src/collect/finalizing.h"

#include "src/base/alloc_lock.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/thread.h"

int GC_finalize_on_demand;
GC_finalizer_notifier_proc GC_finalizer_notifier;

static volatile AO_t notified_collection;

/* A finalizer that allocates must not start the rest, without end.  But one that left by longjmp
 * looks the same from a deeper frame, so each level of nesting only waits twice as long. */
static bool may_run_finalizers(struct thread *self, uintptr_t frame)
{
    if (frame >= self->finalizing.frame)
        self->finalizing.depth = 0;
    unsigned depth = self->finalizing.depth;
    return depth == 0 || (GC_gc_no - self->finalizing.collection) >> min_size(depth - 1, 32) > 0;
}

static void notify_once(void)
{
    GC_finalizer_notifier_proc notify = GC_finalizer_notifier;
    AO_t last = AO_load(&notified_collection), now = GC_gc_no;
    if (notify != NULL && last != now && AO_compare_and_swap(&notified_collection, last, now))
        notify();
}

void finalize_if_due(void)
{
    if (likely(!finalizers_are_due()) || alloc_lock_depth() > 0 || this_thread == &absent_thread)
        return;
    struct thread *self = this_thread;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (GC_finalize_on_demand) {
        notify_once();
    } else if (may_run_finalizers(self, frame)) {
        struct finalizing outer = self->finalizing;
        self->finalizing = (struct finalizing){outer.depth + 1, frame, GC_gc_no};
        finalizers_run();
        self->finalizing = outer;
    }
}
