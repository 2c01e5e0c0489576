/* awkward_moments.c - collections that find a thread, or the heap, in an unusual state. */
#include "tests/safety/holding.h"
#include "tests/support/system.h"

#include <gc/gc_mark.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 << 10 };

static void ignore_signal(int number)
{
    (void)number;
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void *new_stack(void)
{
    void *stack = malloc(STACK_BYTES);
    ck_assert_ptr_nonnull(stack);
    return stack;
}

static void handle_on_alternate_stack(int number, void (*handler)(int))
{
    ck_assert_int_eq(sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL),
                     0);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

static NOINLINE void hold_while_a_coroutine_collects(void)
{
    static ucontext_t caller, coroutine;
    void *volatile held[WATCHED];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, assert_none_die, 0);
    fill_with_watched(held);
    wipe_stack();
    swapcontext(&caller, &coroutine);
    drop(held);
}

static NOINLINE void call_from_deeper(void (*function)(void))
{
    volatile char padding[16 << 10];
    padding[0] = 0;
    function();
    (void)padding[0];
}

/* The frame of the finished handler names a stack pointer above the frames that hold objects. */
START_TEST(finished_signal_handler_hides_no_frames_from_a_coroutine)
{
    GC_INIT();
    handle_on_alternate_stack(SIGUSR1, ignore_signal);
    raise(SIGUSR1);
    call_from_deeper(hold_while_a_coroutine_collects);
    assert_nearly_all_die(WATCHED);
}
END_TEST

static sigjmp_buf recovery;
static volatile int deaths_in_handler = -1;

static void collect_and_recover(int number)
{
    (void)number;
    deaths_in_handler = collect_and_count_deaths();
    siglongjmp(recovery, 1);
}

static NOINLINE size_t recurse(size_t depth)
{
    volatile char frame[200];
    frame[0] = 0;
    return depth == 0 ? 0 : recurse(depth - 1) + (size_t)frame[0];
}

static void *hold_and_overflow(void *unused)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    handle_on_alternate_stack(SIGSEGV, collect_and_recover);
    if (sigsetjmp(recovery, true) == 0)
        recurse(SIZE_MAX);
    drop(held);
    return unused;
}

START_TEST(handler_of_a_stack_overflow_may_collect)
{
    bool on_main_thread = _i;
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    if (limit.rlim_cur > 8 * MIB)
        setrlimit(RLIMIT_STACK, &(struct rlimit){8 * MIB, limit.rlim_max});
    GC_INIT();
    if (on_main_thread)
        hold_and_overflow(NULL);
    else
        join_thread(FOREIGN, start_thread(FOREIGN, hold_and_overflow, NULL));
    ck_assert_int_eq(deaths_in_handler, 0);
    assert_nearly_all_die(WATCHED);
}
END_TEST

/* As libc does in a thread that is ending; its own functions would leave the stop signal out. */
static void block_every_signal(void)
{
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
}

static void *end_slowly(void *unused)
{
    block_every_signal();
    announce_holding();
    usleep(50000);
    return unused;
}

START_TEST(interval_timer_does_not_prolong_the_wait_for_an_ending_thread)
{
    const struct timeval period = {0, 2000};
    GC_INIT();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal, .sa_flags = SA_RESTART},
              NULL);
    pthread_t thread = start_thread(FOREIGN, end_slowly, NULL);
    await_holders(1);
    GC_word before = GC_get_gc_no();
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    GC_gcollect();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    ck_assert_uint_gt(GC_get_gc_no(), before);
    join_thread(FOREIGN, thread);
}
END_TEST

static int starts, root_hook_calls, starts_before_root_hook;

static void count_start(void)
{
    starts++;
}

static void count_root_hook_call(void)
{
    root_hook_calls++;
    starts_before_root_hook = starts;
}

static void *refuse_to_stop(void *unused)
{
    block_every_signal();
    hold_until_released();
    return unused;
}

/* Clients take a lock in the one and release it in the other. */
START_TEST(root_hook_follows_the_start_callback_when_a_thread_cannot_be_stopped)
{
    GC_INIT();
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_set_start_callback(count_start);
    GC_set_push_other_roots(count_root_hook_call);
    pthread_t thread = start_thread(FOREIGN, refuse_to_stop, NULL);
    await_holders(1);
    GC_word before = GC_get_gc_no();
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before);
    ck_assert(starts == 1 && root_hook_calls == 1 && starts_before_root_hook == 1);

    release_holders();
    join_thread(FOREIGN, thread);
    GC_gcollect();
    ck_assert_uint_eq(GC_get_gc_no(), before + 1);
    ck_assert(starts == 2 && root_hook_calls == 2 && starts_before_root_hook == 2);
}
END_TEST

/* Between collections it spins: the other thread must get to run, and the next stop come soon. */
static void *keep_collecting(void *unused)
{
    for (announce_holding();; GC_gcollect())
        for (volatile int spins = 0; spins < 100000; spins++)
            continue;
    return unused;
}

/* A stop signal left pending would kill the new program. */
START_TEST(exec_succeeds_while_another_thread_stops_the_world)
{
    for (int attempt = 0; attempt < 20; attempt++) {
        pid_t child = fork();
        if (child == 0) {
            GC_INIT();
            start_thread(FOREIGN, keep_collecting, NULL);
            await_holders(1);
            execl("/bin/sh", "sh", "-c", "", NULL);
            _exit(EXIT_FAILURE);
        }
        ck_assert_int_eq(await_child(child), 0);
    }
}
END_TEST

static void *become_active(void *unused)
{
    return GC_call_with_gc_active(do_nothing, unused);
}

static void block_then_collect(void *unused)
{
    void *volatile held[WATCHED];
    fill_with_watched(held);
    GC_do_blocking(become_active, unused);
    assert_none_die();
    drop(held);
}

static void *allocate_and_set_key(void *key)
{
    GC_reachable_here(GC_malloc(1));
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

/* The key is newer than the collector's, so its destructor runs after the thread has left. */
START_TEST(key_destructor_may_block_become_active_and_collect)
{
    pthread_key_t key;
    GC_INIT();
    pthread_key_create(&key, block_then_collect);
    join_thread(_i, start_thread(_i, allocate_and_set_key, &key));
    assert_nearly_all_die(WATCHED);
}
END_TEST

static void *use_many_sizes_and_sleep(void *unused)
{
    for (size_t bytes = 8; bytes <= 2048; bytes += 16) {
        GC_reachable_here(GC_malloc(bytes));
        GC_reachable_here(GC_malloc_atomic(bytes));
    }
    wipe_stack();
    announce_holding();
    pause();
    return unused;
}

START_TEST(sleeping_thread_gives_its_spans_back)
{
    GC_INIT();
    GC_set_disable_automatic_collection(true);
    size_t before = GC_get_memory_use();
    start_thread(_i, use_many_sizes_and_sleep, NULL);
    await_holders(1);
    size_t taken = GC_get_memory_use() - before;
    for (int i = 0; i < 10; i++) {
        usleep(1000);
        GC_gcollect();
    }
    ck_assert_uint_lt(GC_get_memory_use(), before + taken / 4);
}
END_TEST

static char *volatile stale_word;

/* Returns the hidden address of its middle. */
static NOINLINE GC_hidden_pointer new_huge_object(bool pointer_free, void **link)
{
    char *object = *link = pointer_free ? GC_malloc_atomic(8 * MIB) : GC_malloc(8 * MIB);
    GC_general_register_disappearing_link(link, object);
    return GC_HIDE_POINTER(object + 4 * MIB);
}

static NOINLINE void point_stale_word_at(GC_hidden_pointer address)
{
    stale_word = GC_REVEAL_POINTER(address);
}

START_TEST(stale_word_into_free_space_keeps_no_later_huge_object)
{
    void **link = malloc(sizeof *link);
    volatile GC_hidden_pointer middle = new_huge_object(_i, link);
    point_stale_word_at(middle);
    collect_and_count_deaths();
    ck_assert_msg(*link != NULL, "a word that points into an object did not keep it");
    stale_word = NULL;
    collect_and_count_deaths();
    ck_assert(*link == NULL);

    point_stale_word_at(middle);
    GC_gcollect_and_unmap(); /* so that the same place is again the first choice */
    new_huge_object(_i, link);
    collect_and_count_deaths();
    ck_assert_msg(*link == NULL, "the stale word kept the new object");
    free(link);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, handler_of_a_stack_overflow_may_collect, 0, 2);
    tcase_add_test(tests, interval_timer_does_not_prolong_the_wait_for_an_ending_thread);
    tcase_add_test(tests, root_hook_follows_the_start_callback_when_a_thread_cannot_be_stopped);
    tcase_add_test(tests, exec_succeeds_while_another_thread_stops_the_world);
    tcase_add_loop_test(tests, key_destructor_may_block_become_active_and_collect, 0, ORIGINS);
    tcase_add_loop_test(tests, sleeping_thread_gives_its_spans_back, 0, ORIGINS);
    tcase_add_loop_test(tests, stale_word_into_free_space_keeps_no_later_huge_object, 0, 2);
    if (HAS_MAKECONTEXT)
        tcase_add_test(tests, finished_signal_handler_hides_no_frames_from_a_coroutine);
}
