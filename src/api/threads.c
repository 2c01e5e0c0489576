/* threads.c - registration, blocking, stack bottoms, the allocation lock and suspension. */
#include "platform/roots.h"
#include "src/api/setting.h"
#include "src/collect/helpers.h"
#include "src/collect/startup.h"
#include "src/runtime/stacks.h"
#include "src/runtime/world.h"

#include <gc/javaxfc.h>
#include <signal.h>

struct blocking_call {
    struct thread *self;
    GC_fn_type function;
    void *data, *result;
};

/* A futex restarts threads, so this signal is only remembered. */
static int restart_signal = SIGXCPU;

DEFINE_GETTER(parallel, int, GC_parallel)
DEFINE_GETTER(suspend_signal, int, os_spare_signal())
DEFINE_GETTER(thr_restart_signal, int, restart_signal)

void GC_set_suspend_signal(int signal_number)
{
    if (!collector_is_initialized())
        os_set_spare_signal(signal_number);
}

void GC_set_thr_restart_signal(int signal_number)
{
    if (!collector_is_initialized())
        restart_signal = signal_number;
}

void GC_set_markers_count(unsigned markers)
{
    if (!collector_is_initialized())
        helpers_set_markers(markers);
}

void GC_start_mark_threads(void)
{
    collector_enter();
    WITH_ALLOC_LOCK(helpers_allow_client_procedures());
}

DEFINE_ALIAS(GC_allow_register_threads, GC_start_mark_threads);

int GC_register_my_thread(const struct GC_stack_base *base)
{
    struct thread *self = collector_enter();
    if (self == NULL)
        return GC_NO_MEMORY;
    if (self->registered)
        return GC_DUPLICATE;
    self->registered = true;
    stacks_declare_bottom(self, (uintptr_t)base->mem_base);
    return GC_SUCCESS;
}

static struct thread *record_if_any(void)
{
    return collector_is_initialized() ? thread_peek() : NULL;
}

int GC_unregister_my_thread(void)
{
    if (record_if_any() != NULL)
        thread_retire(thread_attach());
    return GC_SUCCESS;
}

int GC_thread_is_registered(void)
{
    return record_if_any() != NULL && thread_peek()->registered;
}

void GC_register_altstack(void *stack, GC_word stack_bytes, void *altstack, GC_word altstack_bytes)
{
    /* Both are found at each stop, whether they were registered or not. */
    (void)stack, (void)stack_bytes, (void)altstack, (void)altstack_bytes;
}

static void call_blocked(uintptr_t sp, void *context)
{
    struct blocking_call *call = context;
    thread_block(call->self, sp);
    call->result = call->function(call->data);
    thread_unblock(call->self);
}

void *GC_do_blocking(GC_fn_type function, void *data)
{
    struct blocking_call call = {collector_enter(), function, data, NULL};
    if (call.self == NULL)
        return function(data);
    os_call_with_registers_saved(call_blocked, &call);
    return call.result;
}

void *GC_call_with_gc_active(GC_fn_type function, void *data)
{
    struct thread *self = record_if_any();
    bool was_blocked = self != NULL && os_thread_is_blocked(&self->os);
    uintptr_t blocked_sp = was_blocked ? self->os.sp : 0;
    collector_enter();
    void *result = function(data);
    if (was_blocked)
        thread_block(self, blocked_sp);
    return result;
}

int GC_get_stack_base(struct GC_stack_base *base)
{
    os_roots_init();
    base->mem_base = (void *)os_stack_of(pthread_self(), (uintptr_t)&base).high;
    return GC_SUCCESS;
}

void *GC_call_with_stack_base(GC_stack_base_func function, void *data)
{
    struct GC_stack_base base = {&base};
    void *result = function(&base, data);
    AO_compiler_barrier(); /* a tail call would put the callee's frame beyond the base */
    return result;
}

void *GC_get_my_stackbottom(struct GC_stack_base *base)
{
    struct thread *self = record_if_any() ? thread_peek() : collector_enter();
    if (self != NULL)
        base->mem_base = (void *)stacks_bottom_of(self);
    return self;
}

void GC_set_stackbottom(void *thread, const struct GC_stack_base *base)
{
    if (!collector_is_initialized())
        GC_stackbottom = base->mem_base;
    else if (thread != NULL || (thread = thread_peek()) != NULL ||
             (thread = thread_attach()) != NULL)
        stacks_declare_bottom(thread, (uintptr_t)base->mem_base);
}

void GC_alloc_lock(void)
{
    alloc_lock_acquire();
}

void GC_alloc_unlock(void)
{
    alloc_lock_release();
}

void *GC_call_with_alloc_lock(GC_fn_type function, void *data)
{
    return alloc_lock_call(function, data);
}

void GC_stop_world_external(void)
{
    collector_enter();
    alloc_lock_acquire();
    world_stop();
}

void GC_start_world_external(void)
{
    if (world_is_stopped())
        world_start();
    alloc_lock_release();
}

static void *suspend(void *id)
{
    alloc_lock_acquire();
    struct thread *thread = thread_find_by_id((pthread_t)id);
    if (thread != NULL)
        world_suspend(thread);
    alloc_lock_release();
    return NULL;
}

void GC_suspend_thread(pthread_t thread)
{
    /* A thread that suspends itself waits where GC_do_blocking would return. */
    GC_do_blocking(suspend, (void *)thread);
}

void GC_resume_thread(pthread_t thread)
{
    alloc_lock_acquire();
    struct thread *record = thread_find_by_id(thread);
    if (record != NULL && record->suspended)
        world_resume(record);
    alloc_lock_release();
}

int GC_is_thread_suspended(pthread_t thread)
{
    alloc_lock_acquire();
    const struct thread *record = thread_find_by_id(thread);
    bool suspended = record != NULL && record->suspended;
    alloc_lock_release();
    return suspended;
}
