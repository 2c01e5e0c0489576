#include "src/runtime/thread.h"

#include "platform/roots.h"
#include "src/base/alloc_lock.h"
#include "src/base/meta.h"
#include "src/base/table.h"

#define FOUR_TIMES(x) x, x, x, x
_Static_assert(MAX_KINDS == 32, "absent_thread needs an entry for each kind");

struct thread absent_thread = {
    .supply.caches = {FOUR_TIMES(no_caches), FOUR_TIMES(no_caches), FOUR_TIMES(no_caches),
                      FOUR_TIMES(no_caches), FOUR_TIMES(no_caches), FOUR_TIMES(no_caches),
                      FOUR_TIMES(no_caches), FOUR_TIMES(no_caches)},
};
FAST_THREAD_LOCAL struct thread *this_thread = &absent_thread;
struct list_node *all_threads;

static struct table by_tid;
static struct list_node *spare_records;
static pthread_key_t key; /* leads to the record while this_thread does not, and reports the end */
static size_t next_census = 64;

/* Later destructors may still allocate; they do so under the lock. */
static void on_thread_end(void *record)
{
    struct thread *self = record;
    thread_unblock(self);
    alloc_lock_acquire();
    supply_release(&self->supply);
    self->role = ROLE_STRANGER;
    self->registered = false;
    alloc_lock_release();
}

bool threads_init(void)
{
    return pthread_key_create(&key, on_thread_end) == 0;
}

struct thread *thread_create(void)
{
    struct thread *thread = (struct thread *)spare_records;
    if (thread != NULL)
        list_remove(&thread->node);
    else if ((thread = meta_alloc(sizeof *thread)) != NULL)
        os_thread_enlist(&thread->os);
    else
        return NULL;
    memset(thread, 0, offsetof(struct thread, os));
    supply_init(&thread->supply);
    return thread;
}

void thread_recycle(struct thread *thread)
{
    list_push(&spare_records, &thread->node);
}

bool threads_make_room(void)
{
    return table_make_room(&by_tid);
}

bool thread_add(struct thread *thread, enum thread_role role)
{
    struct thread *namesake = thread_find(thread->os.tid);
    if (namesake != NULL)
        thread_drop(namesake);
    thread->role = role;
    if (!table_add(&by_tid, (uintptr_t)thread->os.tid, thread))
        return false;
    list_push(&all_threads, &thread->node);
    return true;
}

void thread_drop(struct thread *thread)
{
    os_keep_thread_result(thread->os.id);
    supply_release(&thread->supply);
    table_remove(&by_tid, (uintptr_t)thread->os.tid);
    list_remove(&thread->node);
    thread_recycle(thread);
}

struct thread *thread_add_running(pid_t tid, enum thread_role role)
{
    struct thread *thread = thread_create();
    if (thread == NULL)
        return NULL;
    os_thread_reset(&thread->os, tid);
    if (thread_add(thread, role))
        return thread;
    thread_recycle(thread);
    return NULL;
}

struct thread *thread_find(pid_t tid)
{
    return table_find(&by_tid, (uintptr_t)tid);
}

struct thread *thread_find_by_id(pthread_t id)
{
    FOR_EACH_THREAD (thread)
        if (thread->role == ROLE_MEMBER && pthread_equal(thread->os.id, id))
            return thread;
    return NULL;
}

size_t thread_count(void)
{
    return by_tid.count;
}

/* Collections drop the records of ended threads, but a program may go long without one. */
static void drop_ended_threads(void)
{
    if (thread_count() < next_census)
        return;
    FOR_EACH_THREAD (thread)
        if (thread->role != ROLE_HELPER && !os_thread_exists(thread->os.tid))
            thread_drop(thread);
    next_census = 2 * thread_count() + 64;
}

struct thread *thread_peek(void)
{
    return this_thread != &absent_thread ? this_thread : pthread_getspecific(key);
}

static struct thread *add_self(void)
{
    drop_ended_threads();
    struct thread *self = thread_add_running(os_current_tid(), ROLE_MEMBER);
    if (self == NULL)
        return NULL;
    os_thread_describe_self(&self->os, 0);
    this_thread = self;
    pthread_setspecific(key, self);
    return self;
}

struct thread *thread_attach(void)
{
    if (likely(this_thread != &absent_thread))
        return this_thread;
    struct thread *self = thread_peek();
    if (self != NULL)
        thread_unblock(self);
    alloc_lock_acquire();
    if (self == NULL)
        self = add_self();
    else if (self->role == ROLE_RETIRED)
        self->role = ROLE_MEMBER;
    alloc_lock_release();
    return self;
}

void thread_retire(struct thread *self)
{
    alloc_lock_acquire();
    self->registered = false;
    /* One that is ending stays a stranger: nothing would tell us when its id is used again. */
    if (self->role == ROLE_MEMBER) {
        supply_release(&self->supply);
        self->role = ROLE_RETIRED;
        this_thread = &absent_thread;
    }
    alloc_lock_release();
}

void thread_block(struct thread *self, uintptr_t sp)
{
    if (self->role == ROLE_STRANGER)
        pthread_setspecific(key, self); /* libc cleared it as the thread began to end */
    /* If it allocates all the same, after a longjmp for instance, the slow path unblocks it. */
    this_thread = &absent_thread;
    os_thread_block(&self->os, sp);
}

void thread_unblock(struct thread *self)
{
    if (os_thread_is_blocked(&self->os))
        os_thread_unblock(&self->os);
    this_thread = self;
}

void threads_drop_all_but_self(void)
{
    struct thread *self = thread_peek();
    FOR_EACH_THREAD (thread)
        if (thread != self)
            thread_drop(thread);
    if (self == NULL)
        return;
    table_remove(&by_tid, (uintptr_t)self->os.tid);
    self->os.tid = os_current_tid();
    table_add(&by_tid, (uintptr_t)self->os.tid, self);
}
