/* lock.h - a mutex in one word.
 *
 * Job:       spin briefly, then sleep.  Unlike a pthread mutex it is ready when zeroed, can be
 *            released in a forked child, and is released with a plain store.
 * Invariant: a sleeper looks again before long.  So it comes to no harm if it arrived in the middle
 *            of a release, or if the one waiter that was woken has been suspended.
 * Locking:   the order is: the allocation lock, address maps, then metadata.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include "platform/alone.h"
#include "platform/process.h"

enum { LOCK_FREE, LOCK_TAKEN, LOCK_CONTENDED };

struct lock {
    volatile unsigned word;
};

void lock_wait(struct lock *lock);

/* Taking the lock, here or in lock_wait(), pairs with the store in lock_release(). */
static inline bool lock_try(struct lock *lock)
{
    return AO_int_compare_and_swap_acquire(&lock->word, LOCK_FREE, LOCK_TAKEN);
}

static inline void lock_acquire(struct lock *lock)
{
    if (OS_THREAD_IS_ALONE && AO_int_load(&lock->word) == LOCK_FREE) {
        AO_int_store(&lock->word, LOCK_TAKEN);
        AO_compiler_barrier();
    } else if (unlikely(!lock_try(lock))) {
        lock_wait(lock);
    }
}

static inline void lock_release(struct lock *lock)
{
    bool contended = AO_int_load(&lock->word) == LOCK_CONTENDED;
    AO_int_store_release(&lock->word, LOCK_FREE);
    if (unlikely(contended))
        os_wake_one(&lock->word);
}

#endif
