/* lock.h - a mutex in one word.
 *
 * Job:       spin briefly, then sleep.  Unlike a pthread mutex it is ready when zeroed, can be
 *            released in a forked child, and can rouse its waiters.
 * Invariant: a thread sleeps only while the word is LOCK_CONTENDED.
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

/* Taking the lock, here or in lock_wait(), pairs with either store in lock_release(). */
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
    if (OS_THREAD_IS_ALONE) {
        AO_int_store_release(&lock->word, LOCK_FREE);
    } else if (unlikely(!AO_int_compare_and_swap_release(&lock->word, LOCK_TAKEN, LOCK_FREE))) {
        AO_int_store_release(&lock->word, LOCK_FREE);
        os_wake_one(&lock->word);
    }
}

/* For when the one waiter that was woken may never run. */
static inline void lock_rouse_waiters(struct lock *lock)
{
    os_wake_all(&lock->word);
}

#endif
