/* actors.c - what an actor does to its thread: signals, coroutines, children and fork. */
#include "tests/stress/stress.h"

#include <errno.h>
#include <gc/gleaner.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { MOST_ACTORS = 6, STACK_BYTES = 128 * 1024, SIGNAL_INTERVAL_US = 500 };

enum role { ROLE_REGISTERED, ROLE_FOREIGN, ROLE_SELF_REGISTERED, ROLE_SILENT, ROLES };

struct thread {
    pthread_t handle;
    enum role role;
    bool running;
};

struct coroutine {
    ucontext_t own, caller;
    struct actor *actor;
    void *volatile saved_sp;
};

static long steps_per_actor;
static volatile AO_t actors_finished;
static pthread_key_t keepsake_key;

/* Each is the only reference to its object. */
static _Thread_local volatile ref thread_keepsake, signal_keepsake;

static _Thread_local volatile bool takes_signals;
static _Thread_local struct coroutine *starting_coroutine;

/* The length of a digression, such as a coroutine's life. */
static long random_steps(struct actor *actor)
{
    return (long)random_below(&actor->random, (size_t)steps_per_actor / 64 + 2);
}

static void mutate_a_while(struct actor *actor)
{
    for (long steps = random_steps(actor); steps > 0; steps--)
        graph_mutate(actor);
}

static ref new_keepsake(struct actor *actor)
{
    struct object *object = object_new(actor, KIND_NORMAL);
    if (object != NULL)
        object_add_finalizer(object);
    return ref_to(object);
}

static void on_signal(int signal_number)
{
    (void)signal_number;
    if (!takes_signals)
        return;
    int saved_errno = errno;
    volatile ref in_handler = signal_keepsake;
    signal_keepsake = 0;
    sched_yield();
    ref_follow(in_handler);
    signal_keepsake = in_handler;
    errno = saved_errno;
}

static void replace_keepsakes(struct actor *actor)
{
    ref_follow(thread_keepsake);
    ref_follow(signal_keepsake);
    ref_follow((ref)pthread_getspecific(keepsake_key));
    thread_keepsake = new_keepsake(actor);
    signal_keepsake = new_keepsake(actor);
    pthread_setspecific(keepsake_key, (void *)new_keepsake(actor));
}

static void allocate_in_destructor(void *keepsake)
{
    struct actor actor;
    actor_init(&actor, ref_follow((ref)keepsake)->id);
    for (int i = 0; i < 4; i++)
        graph_mutate(&actor);
    actor_finish(&actor);
}

static __attribute__((noinline)) void park(struct coroutine *coroutine)
{
    coroutine->saved_sp = __builtin_frame_address(0);
    swapcontext(&coroutine->own, &coroutine->caller);
    coroutine->saved_sp = NULL;
}

static void coroutine_body(void)
{
    struct coroutine *coroutine = starting_coroutine;
    volatile ref keepsake = new_keepsake(coroutine->actor);
    mutate_a_while(coroutine->actor);
    park(coroutine);
    mutate_a_while(coroutine->actor);
    ref_follow(keepsake);
}

static void run_coroutine_on(struct coroutine *coroutine, void *stack)
{
    getcontext(&coroutine->own);
    coroutine->own.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine->own.uc_link = &coroutine->caller;
    makecontext(&coroutine->own, coroutine_body, 0);
    starting_coroutine = coroutine;
    swapcontext(&coroutine->caller, &coroutine->own);
    starting_coroutine = NULL;
    mutate_a_while(coroutine->actor);
    swapcontext(&coroutine->caller, &coroutine->own);
}

static void run_coroutine_in_heap(struct actor *actor)
{
    struct coroutine coroutine = {.actor = actor};
    void *stack = GC_malloc(STACK_BYTES);
    if (stack != NULL)
        run_coroutine_on(&coroutine, stack);
    GC_reachable_here(stack);
}

static void run_coroutine_on_added_stack(struct actor *actor)
{
    struct coroutine coroutine = {.actor = actor};
    void *stack = malloc(STACK_BYTES);
    int result = gleaner_add_stack(stack, STACK_BYTES, (void *const *)&coroutine.saved_sp);
    if (result == GC_SUCCESS) {
        run_coroutine_on(&coroutine, stack);
        result = gleaner_remove_stack(stack);
    }
    if (result != GC_SUCCESS && (result != GC_NO_MEMORY || mode != MODE_SYSCALLS))
        fail("adding or removing a stack gave %d", result);
    free(stack);
}

static void *mutate_while_active(void *actor)
{
    volatile ref keepsake = new_keepsake(actor);
    mutate_a_while(actor);
    ref_follow(keepsake);
    return NULL;
}

static void *nap(void *actor)
{
    usleep(200);
    if (actor != NULL)
        GC_call_with_gc_active(mutate_while_active, actor);
    usleep(200);
    return NULL;
}

/* A blocking thread must leave pointers alone, and so must its handlers. */
static void block(struct actor *actor)
{
    volatile ref keepsake = new_keepsake(actor);
    takes_signals = false;
    GC_do_blocking(nap, one_in(&actor->random, 2) ? actor : NULL);
    takes_signals = true;
    ref_follow(keepsake);
}

static void fork_and_go_on(struct actor *actor)
{
    if (!one_in(&actor->random, 4))
        return;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        mutate_a_while(actor);
        driver_advance();
        mutate_a_while(actor);
        driver_collect(actor);
        mutate_a_while(actor);
        replace_keepsakes(actor);
        actor_finish(actor);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        fail("a forked child failed, with wait status %#x", status);
}

/* Returns false only in MODE_SYSCALLS. */
static bool thread_start(struct thread *thread, enum role role, void *(*body)(void *), ref argument)
{
    int error = (role == ROLE_REGISTERED ? GC_pthread_create : pthread_create)(
        &thread->handle, NULL, body, (void *)argument);
    if (error != 0 && mode != MODE_SYSCALLS)
        fail("starting a thread gave error %d", error);
    thread->role = role;
    thread->running = error == 0;
    return thread->running;
}

static ref thread_join(struct thread *thread)
{
    void *result = NULL;
    if (thread->running &&
        (thread->role == ROLE_REGISTERED ? GC_pthread_join : pthread_join)(thread->handle, &result))
        fail("joining a thread failed");
    thread->running = false;
    return (ref)result;
}

static void register_self(void)
{
    struct GC_stack_base base;
    if (GC_get_stack_base(&base) == GC_SUCCESS)
        GC_register_my_thread(&base);
}

static enum role role_of(uint64_t seed)
{
    return mix(seed) % ROLES;
}

/* Its argument and its result are each the only reference to an object. */
static void *run_child(void *argument)
{
    struct actor actor;
    uint64_t seed = ref_follow((ref)argument)->id;
    enum role role = role_of(seed);
    if (role == ROLE_SELF_REGISTERED)
        register_self();
    actor_init(&actor, seed);
    for (long steps = random_steps(&actor); steps > 0; steps--)
        (role == ROLE_SILENT ? graph_rewire : graph_mutate)(&actor);
    ref_follow((ref)argument);
    void *result = role == ROLE_SILENT ? argument : (void *)new_keepsake(&actor);
    actor_finish(&actor);

    if (role == ROLE_SELF_REGISTERED && one_in(&actor.random, 2)) {
        GC_unregister_my_thread();
        return NULL;
    }
    if (one_in(&actor.random, 2))
        pthread_exit(result);
    return result;
}

/* The previous child may have ended long ago, leaving its result to the collector's care. */
static void replace_child(struct actor *actor, struct thread *child)
{
    ref_follow(thread_join(child));
    ref argument = new_keepsake(actor);
    if (argument != 0)
        thread_start(child, role_of(ref_follow(argument)->id), run_child, argument);
}

static void digress(struct actor *actor, struct thread *child)
{
    static void (*const digressions[])(struct actor *) = {
        replace_keepsakes,
        replace_keepsakes,
        run_coroutine_in_heap,
        run_coroutine_on_added_stack,
        block,
        block,
        fork_and_go_on,
        driver_take_descriptors,
    };
    if (one_in(&actor->random, collector == COLLECTOR_FULL ? 32 : 4))
        driver_collect(actor);
    else if (one_in(&actor->random, 3))
        replace_child(actor, child);
    else
        digressions[random_below(&actor->random, COUNT_OF(digressions))](actor);
}

static void *run_actor(void *seed)
{
    struct actor actor;
    struct thread child = {0};
    actor_init(&actor, (uintptr_t)seed);
    void *signal_stack = one_in(&actor.random, 2) ? malloc(STACK_BYTES) : NULL;
    if (signal_stack != NULL)
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = STACK_BYTES}, NULL);
    replace_keepsakes(&actor);
    takes_signals = true;

    for (long step = 0; step < steps_per_actor && (step % 16 != 0 || !time_is_up()); step++) {
        graph_mutate(&actor);
        if (one_in(&actor.random, (size_t)steps_per_actor / 32 + 1))
            digress(&actor, &child);
    }

    ref_follow(thread_join(&child));
    takes_signals = false;
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(signal_stack);
    actor_finish(&actor);
    AO_fetch_and_add1_full(&actors_finished);
    return NULL;
}

void actors_init(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    pthread_key_create(&keepsake_key, allocate_in_destructor);
    GC_allow_register_threads();
}

void actors_run(uint64_t seed, long steps)
{
    struct thread actors[MOST_ACTORS];
    size_t count = 1 + random_below(&seed, MOST_ACTORS), started = 0;
    steps_per_actor = steps / (long)count;
    AO_store(&actors_finished, 0);
    for (size_t i = 0; i < count; i++) {
        enum role role = one_in(&seed, 2) ? ROLE_REGISTERED : ROLE_FOREIGN;
        started += thread_start(&actors[i], role, run_actor, random_next(&seed));
    }
    while (AO_load_acquire(&actors_finished) < started) {
        struct thread *target = &actors[random_below(&seed, count)];
        if (target->running)
            pthread_kill(target->handle, SIGUSR1);
        usleep(SIGNAL_INTERVAL_US);
    }
    for (size_t i = 0; i < count; i++)
        thread_join(&actors[i]);
}
