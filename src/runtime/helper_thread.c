#include "src/runtime/helper_thread.h"

#include "src/runtime/thread.h"

struct start {
    void (*work)(void *argument);
    void *argument;
    struct thread *thread;
};

static volatile unsigned started;

static void *run(void *context)
{
    struct start start = *(struct start *)context;
    struct os_thread *self = &start.thread->os;
    os_thread_reset(self, os_current_tid());
    os_thread_block(self, 0);
    AO_int_store_release(&started, true); /* pairs with helper_thread_start() */
    os_wake_one(&started);

    start.work(start.argument);
    /* Ending changes libc's list of threads, so from here on it is stopped like any other. */
    os_thread_unblock(self);
    return NULL;
}

bool helper_thread_start(void (*work)(void *argument), void *argument)
{
    /* With room in the table, the record cannot fail to be listed once the thread uses it. */
    struct start start = {work, argument, threads_make_room() ? thread_create() : NULL};
    if (start.thread == NULL)
        return false;
    AO_int_store(&started, false);
    if (!os_start_thread(run, &start)) {
        thread_recycle(start.thread);
        return false;
    }
    while (!AO_int_load_acquire(&started))
        os_wait(&started, false, FOREVER);
    return thread_add(start.thread, ROLE_HELPER);
}
