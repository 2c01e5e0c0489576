#include "src/base/alloc_lock.h"

#include "src/base/lock.h"

#include <errno.h>

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    volatile AO_t holder; /* unordered: a thread asks only whether it wrote the value itself */
    unsigned depth;
    int *errno_to_restore, saved_errno;
} state;

/* It stays the same across fork. */
static AO_t own_name(void)
{
    return (AO_t)__builtin_thread_pointer();
}

ALWAYS_INLINE void enter(void)
{
    if (likely(AO_load(&state.holder) != own_name())) {
        lock_acquire(&state.lock);
        AO_store(&state.holder, own_name());
    }
    state.depth++;
}

ALWAYS_INLINE void leave(void)
{
    if (unlikely(--state.depth > 0))
        return;
    if (state.errno_to_restore != NULL) {
        *state.errno_to_restore = state.saved_errno;
        state.errno_to_restore = NULL;
    }
    AO_store(&state.holder, 0);
    lock_release(&state.lock);
}

void alloc_lock_acquire(void)
{
    int *own_errno = &errno;
    enter();
    if (state.depth == 1) {
        state.errno_to_restore = own_errno;
        state.saved_errno = *own_errno;
    }
}

void alloc_lock_release(void)
{
    leave();
}

void *alloc_lock_call(void *(*function)(void *), void *argument)
{
    enter();
    void *result = function(argument);
    leave();
    return result;
}

unsigned alloc_lock_depth(void)
{
    return AO_load(&state.holder) == own_name() ? state.depth : 0;
}
