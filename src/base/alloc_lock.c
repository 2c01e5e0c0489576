#include "src/base/alloc_lock.h"

#include "src/base/lock.h"

#include <errno.h>

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    volatile AO_t holder; /* unordered: a thread asks only whether it wrote the value itself */
    unsigned depth;
    int saved_errno;
} state;

void alloc_lock_acquire(void)
{
    /* The address of errno names the thread, and stays the same across fork. */
    int *own_errno = &errno;
    if (AO_load(&state.holder) != (AO_t)own_errno) {
        lock_acquire(&state.lock);
        AO_store(&state.holder, (AO_t)own_errno);
        state.saved_errno = *own_errno;
    }
    state.depth++;
}

void alloc_lock_release(void)
{
    if (--state.depth > 0)
        return;
    *(int *)AO_load(&state.holder) = state.saved_errno;
    AO_store(&state.holder, 0);
    lock_release(&state.lock);
}

unsigned alloc_lock_depth(void)
{
    return AO_load(&state.holder) == (AO_t)&errno ? state.depth : 0;
}

void alloc_lock_rouse_waiters(void)
{
    lock_rouse_waiters(&state.lock);
}
