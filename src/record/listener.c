#include "src/record/listener.h"

#include "platform/requests.h"
#include "src/base/alloc_lock.h"
#include "src/record/recording.h"
#include "src/record/timeline.h"
#include "src/runtime/helper_thread.h"
#include "src/runtime/thread.h"

#include <unistd.h>

#define TICK (100 * MILLISECOND)

static const struct recorder *served;
static volatile unsigned clerk_is_busy, disowned;
static enum snapshot_reason errand;

static _Noreturn void wait_forever(void)
{
    for (volatile unsigned never = 0;;)
        os_wait(&never, 0, FOREVER);
}

static void disown_self(void)
{
    os_disown_thread();
    AO_int_store_release(&disowned, true); /* pairs with start_disowned() */
    os_wake_one(&disowned);
}

static void run_errand_as_member(void)
{
    struct thread *self = thread_attach();
    if (self == NULL)
        return;
    WITH_ALLOC_LOCK(self->role = ROLE_MEMBER);
    served->take_snapshot(errand);
    alloc_lock_acquire();
    supply_release(&self->supply);
    self->role = ROLE_HELPER;
    thread_block(self, 0);
    alloc_lock_release();
}

static void run_clerk(void *unused)
{
    (void)unused;
    disown_self();
    for (;;) {
        while (!AO_int_load_acquire(&clerk_is_busy))
            os_wait(&clerk_is_busy, false, FOREVER);
        run_errand_as_member();
        AO_int_store_release(&clerk_is_busy, false);
        os_wake_all(&clerk_is_busy);
    }
}

static void have_snapshot_taken(enum snapshot_reason reason)
{
    errand = reason;
    AO_int_store_release(&clerk_is_busy, true);
    os_wake_all(&clerk_is_busy);
    while (AO_int_load_acquire(&clerk_is_busy))
        os_wait(&clerk_is_busy, true, FOREVER);
}

/* False once the recording has ended. */
static bool serve_once(int listener)
{
    int connection = os_accept(listener, TICK);
    bool is_due, is_on;
    WITH_ALLOC_LOCK(is_due = served->needs_periodic_calls && snapshot_is_due());
    if (connection >= 0 || is_due)
        have_snapshot_taken(connection >= 0 ? SNAPSHOT_REQUEST : SNAPSHOT_PERIODIC);
    alloc_lock_acquire();
    timeline_write_usage(served->live_bytes());
    recording_flush();
    if (connection >= 0)
        os_answer(connection, recording_path());
    is_on = recording_is_on;
    if (!is_on && served->give_way != NULL)
        served->give_way();
    alloc_lock_release();
    return is_on;
}

static void run_listener(void *unused)
{
    (void)unused;
    bool isolated = os_isolate_descriptors();
    int listener = isolated ? os_listen() : -1;
    disown_self();
    if (!isolated)
        WITH_ALLOC_LOCK(record_note("no snapshot can be requested: close_range was refused"));
    /* The name may be in use until the other library gives up its recording. */
    while (isolated && serve_once(listener))
        if (listener < 0)
            listener = os_listen();
    if (listener >= 0)
        close(listener);
    wait_forever();
}

static bool start_disowned(void (*work)(void *unused))
{
    AO_int_store(&disowned, false);
    if (!helper_thread_start(work, NULL))
        return false;
    while (!AO_int_load_acquire(&disowned))
        os_wait(&disowned, false, FOREVER);
    return true;
}

void listener_start(const struct recorder *recorder)
{
    served = recorder;
    AO_int_store(&clerk_is_busy, false);
    if (!start_disowned(run_clerk) || !start_disowned(run_listener))
        record_note("no snapshot can be requested: a thread could not be started");
}
