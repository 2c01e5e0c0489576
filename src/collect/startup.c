#include "src/collect/startup.h"

#include "platform/roots.h"
#include "src/base/address_map.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/collect/environment.h"
#include "src/collect/observer.h"
#include "src/collect/prefault.h"
#include "src/mark/mark.h"
#include "src/mark/team.h"
#include "src/runtime/roots.h"
#include "src/runtime/stacks.h"

int GC_dont_precollect;

static volatile unsigned initialized;

bool collector_is_initialized(void)
{
    return AO_int_load_acquire(&initialized); /* pairs with initialize() */
}

static void initialize(void)
{
    if (!os_roots_init())
        fatal("this C library does not describe its threads; use glibc 2.35, musl 1.2.2 or later");
    environment_apply();
    if (!hblk_init() || !mark_init() || !roots_init() || !threads_init())
        fatal("cannot start: the system refused the first megabyte of memory, or a thread key");
    size_classes_init(GC_all_interior_pointers);
    supply_init(&shared_supply);
    AO_int_store_release(&initialized, true);

    struct thread *self = thread_attach();
    if (self != NULL) {
        self->registered = true;
        stacks_set_primordial(self);
    }
    /* libgc collects its empty heap here, and clients may rely on the count. */
    GC_gc_no = !GC_dont_precollect && !GC_dont_gc;
    observer_start();
    environment_finish();
}

struct thread *collector_initialize_and_attach(void)
{
    if (!collector_is_initialized()) {
        alloc_lock_acquire();
        if (!collector_is_initialized())
            initialize();
        alloc_lock_release();
    }
    return thread_attach();
}

void fork_prepare(void)
{
    alloc_lock_acquire();
    address_lock_all();
}

void fork_finish_in_parent(void)
{
    address_unlock_all();
    alloc_lock_release();
}

void fork_finish_in_child(void)
{
    if (collector_is_initialized()) {
        threads_drop_all_but_self();
        team_forget_helpers();
        prefault_forget_helper();
    }
    address_unlock_all();
    observer_restart_in_child();
    alloc_lock_release();
}

/* As early as can be: handlers that are registered later run outside ours, and may allocate. */
__attribute__((constructor(101))) static void handle_forks(void)
{
    pthread_atfork(fork_prepare, fork_finish_in_parent, fork_finish_in_child);
}
