/* alloc_lock.h - the allocation lock, which libgc's API lets clients take too.
 *
 * Job:       guard the block pool, the list of threads and the whole of a collection.
 * Invariant: its holder may take it again, so a callback that calls the API does not hang.
 * Locking:   it comes before every other lock of Gleaner's.
 */
#ifndef BASE_ALLOC_LOCK_H
#define BASE_ALLOC_LOCK_H

void alloc_lock_acquire(void);
/* The outermost one restores errno to what it was when the lock was taken. */
void alloc_lock_release(void);

/* How many times the calling thread holds it. */
unsigned alloc_lock_depth(void);
/* For clients: it leaves errno to the function. */
void *alloc_lock_call(void *(*function)(void *), void *argument);

/* Runs one statement under the lock. */
#define WITH_ALLOC_LOCK(statement)                                                                 \
    do {                                                                                           \
        alloc_lock_acquire();                                                                      \
        statement;                                                                                 \
        alloc_lock_release();                                                                      \
    } while (0)

#endif
