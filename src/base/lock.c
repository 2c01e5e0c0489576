#include "src/base/lock.h"

/* A few microseconds: longer than most holds, and about the price of sleeping. */
enum { SPINS = 200 };

#define LONGEST_SLEEP (16 * MILLISECOND)

void lock_wait(struct lock *lock)
{
    for (int i = 0; i < SPINS; i++) {
        cpu_relax();
        if (AO_int_load(&lock->word) == LOCK_FREE && lock_try(lock))
            return;
    }
    /* Others may be asleep, so whoever wins from here on must wake one when it is done. */
    uint64_t sleep = MILLISECOND / 2;
    while (!AO_int_compare_and_swap_acquire(&lock->word, LOCK_FREE, LOCK_CONTENDED)) {
        AO_int_compare_and_swap(&lock->word, LOCK_TAKEN, LOCK_CONTENDED);
        if (!os_wait(&lock->word, LOCK_CONTENDED, sleep))
            sleep = min_size(2 * sleep, LONGEST_SLEEP);
    }
}
