/* thread.h - the record of each thread in the process.
 *
 * Job:       know every thread, whether it came to us or a collection found it, for as long as
 *            the kernel does.
 * Invariant: a record outlives its thread, and is dropped only once the kernel says that the thread
 *            is gone; so a thread is scanned, and may allocate, to its last instruction.
 * Locking:   the allocation lock guards the list and the roles.
 */
#ifndef RUNTIME_THREAD_H
#define RUNTIME_THREAD_H

#include "platform/threads.h"
#include "src/runtime/cache.h"

enum thread_role {
    ROLE_MEMBER,   /* has called the collector, which will hear of its end */
    ROLE_STRANGER, /* has not called it, or is ending; may vanish at any time */
    ROLE_RETIRED,  /* has unregistered: neither stopped nor scanned */
    ROLE_HELPER,   /* one of our own: blocked, and not scanned */
    ROLE_INERT     /* runs no user code */
};

struct thread {
    struct list_node node;
    struct supply supply;
    unsigned locked_allocations;
    GC_word busy_until; /* the collection that follows its latest refill */
    enum thread_role role;
    bool registered;           /* as libgc's API sees it */
    bool suspended;            /* by GC_suspend_thread */
    bool overdue;              /* has not answered an earlier stop */
    uintptr_t declared_bottom; /* of the stack that the client says it is on, or zero */
    struct range own_stack;    /* as far as it is known, for reading return addresses */
    struct sampling {
        size_t interval, gap; /* the mean bytes between samples, and those before the next */
        uint64_t random;
        uint32_t due_kinds[CLASS_COUNT]; /* a bit for each cache whose next cell is a sample */
    } sampling;
    struct finalizing {
        unsigned depth;
        uintptr_t frame;
        size_t collection;
    } finalizing;
    struct os_thread os;
};

/* Stands for a thread that has no record, or may not use it just now.  Its caches are empty. */
INTERNAL struct thread absent_thread;
INTERNAL FAST_THREAD_LOCAL struct thread *this_thread;
INTERNAL struct list_node *all_threads;

/* The body may drop the thread. */
#define FOR_EACH_THREAD(thread_)                                                                   \
    for (struct thread * (thread_) = (struct thread *)all_threads, *next_;                         \
         (thread_) && (next_ = (struct thread *)(thread_)->node.next, true); (thread_) = next_)

/* Whether a stop is to halt it and scan it. */
static inline bool thread_holds_roots(const struct thread *thread)
{
    return thread->role == ROLE_MEMBER || thread->role == ROLE_STRANGER;
}

bool threads_init(void);

/* These take the lock themselves. */
/* Makes the caller a running member; NULL if there is no memory for its record. */
struct thread *thread_attach(void);
void thread_retire(struct thread *self);

/* These need no lock. */
/* The caller's record if it has one, in whatever role. */
struct thread *thread_peek(void);
/* While blocked, a thread is not signalled and must not touch the heap. */
void thread_block(struct thread *self, uintptr_t sp);
void thread_unblock(struct thread *self);

/* The rest need the allocation lock. */
/* A record that is on no list yet, or NULL. */
struct thread *thread_create(void);
bool threads_make_room(void);
/* Lists the record under the id in its `os`, in place of any earlier thread's with that id. */
bool thread_add(struct thread *thread, enum thread_role role);
/* Creates and lists one for a thread that is running. */
struct thread *thread_add_running(pid_t tid, enum thread_role role);
void thread_recycle(struct thread *thread);
void thread_drop(struct thread *thread);
struct thread *thread_find(pid_t tid);
struct thread *thread_find_by_id(pthread_t id);
size_t thread_count(void);

/* In a forked child. */
void threads_drop_all_but_self(void);

#endif
