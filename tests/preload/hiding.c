/* hiding.c - a block is not handed out again while its only pointer is in an unusual place.
 *
 * Eager mode would take such a block for a leak; in guard mode the test frees it first.  Careful
 * mode searches as eager mode does.
 */
#include "tests/preload/frame.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <time.h>

enum { HIDDEN = 16, SMALL = 256, SIGNAL_STACK = 30 << 10, PAGE = 4096 };

static uintptr_t hidden[HIDDEN];
static volatile uintptr_t words[HIDDEN];
static sem_t thread_is_ready;

static void nowhere(int i)
{
    (void)i;
}

static void at_its_end(int i)
{
    words[i] = (uintptr_t)reveal(hidden[i]) + malloc_usable_size(reveal(hidden[i]));
}

static void under_a_tag(int i)
{
    words[i] = (uintptr_t)reveal(hidden[i]) | (uintptr_t)0x1ffff << 47 | 7;
}

static void store(void *place, int i)
{
    void *block = reveal(hidden[i]);
    opaque(memcpy(place, &block, sizeof block));
}

static void unaligned_in_data(int i)
{
    static char packed[HIDDEN][33];
    store(packed[i], i);
}

static char *new_holder(int i, size_t alignment, size_t bytes)
{
    words[i] = (uintptr_t)memalign(alignment, bytes);
    return (char *)words[i];
}

static void in_the_last_bytes_of_a_block(int i)
{
    char *holder = new_holder(i, 16, (size_t)24 << i);
    store(holder + malloc_usable_size(holder) - sizeof(void *), i);
}

static void deep_in_an_untouched_block(int i)
{
    store(new_holder(i, 16, 6 * MIB) + 5 * MIB - i, i);
}

static void in_a_protected_block(int i)
{
    size_t bytes = i % 2 ? PAGE : 64 * PAGE;
    char *holder = new_holder(i, PAGE, bytes);
    store(holder + 8, i);
    REQUIRE(mprotect(holder, bytes, PROT_NONE) == 0);
}

static char *new_mapping(int flags, int file)
{
    char *pages = mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags, file, 0);
    REQUIRE(pages != MAP_FAILED);
    return pages;
}

static void in_a_protected_mapping(int i)
{
    static const int protections[] = {PROT_NONE, PROT_READ, PROT_READ | PROT_EXEC};
    char *pages = new_mapping(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    store(pages + 100 * PAGE, i);
    REQUIRE(mprotect(pages, MIB, protections[i % 3]) == 0);
}

/* A long run of pages is read in pieces. */
static void across_pages_of_a_mapping(int i)
{
    char *pages = memset(new_mapping(MAP_PRIVATE | MAP_ANONYMOUS, -1), 0, 18 * PAGE);
    store(pages + 16 * PAGE - 1 - i % 5, i);
}

static void in_shared_memory_that_is_not_paged_in(int i)
{
    char *pages = new_mapping(MAP_SHARED | MAP_ANONYMOUS, -1);
    store(pages + PAGE, i);
    REQUIRE(madvise(pages, MIB, MADV_DONTNEED) == 0);
}

static void in_a_mapped_file_that_is_too_short(int i)
{
    FILE *file = tmpfile();
    REQUIRE(file != NULL && ftruncate(fileno(file), PAGE) == 0);
    store(new_mapping(i % 2 ? MAP_SHARED : MAP_PRIVATE, fileno(file)), i);
    REQUIRE(fclose(file) == 0);
}

static void above_the_break(int i)
{
    store(sbrk(64), i);
}

static void in_epoll(int i)
{
    struct epoll_event event = {EPOLLIN, {.ptr = reveal(hidden[i])}};
    REQUIRE(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
}

static void in_a_timer(int i)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    event.sigev_value.sival_ptr = reveal(hidden[i]);
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
}

static void block_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
}

static void in_a_queued_signal(int i)
{
    union sigval value = {.sival_ptr = reveal(hidden[i])};
    block_signals();
    if (i % 2)
        REQUIRE(sigqueue(getpid(), SIGRTMIN, value) == 0);
    else
        REQUIRE(pthread_sigqueue(pthread_self(), SIGRTMIN, value) == 0);
}

static void start_thread(void *(*function)(void *), int i)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, (void *)hidden[i]) == 0);
    REQUIRE(TEMP_FAILURE_RETRY(sem_wait(&thread_is_ready)) == 0);
}

_Noreturn static void rest(void)
{
    sem_post(&thread_is_ready);
    for (;;)
        pause();
}

static void *hold_with_signals_blocked(void *disguised)
{
    static __thread void *volatile held;
    held = reveal((uintptr_t)disguised);
    opaque(held);
    block_signals();
    rest();
}

static void in_a_thread_that_blocks_signals(int i)
{
    start_thread(hold_with_signals_blocked, i);
}

static void *return_block(void *disguised)
{
    void *block = opaque(reveal((uintptr_t)disguised));
    sem_post(&thread_is_ready);
    return block;
}

static void as_the_result_of_a_thread(int i)
{
    start_thread(return_block, i);
}

__attribute__((noinline)) static void use_as_signal_stack(uintptr_t disguised)
{
    stack_t stack = {.ss_sp = reveal(disguised), .ss_size = SIGNAL_STACK};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    explicit_bzero(&stack, sizeof stack);
}

static void *rest_with_signal_stack(void *disguised)
{
    use_as_signal_stack((uintptr_t)disguised);
    wipe_stack();
    rest();
}

static void as_a_signal_stack(int i)
{
    if (i == 0)
        use_as_signal_stack(hidden[i]);
    else
        start_thread(rest_with_signal_stack, i);
}

/* clang-format off */
#define PLACE(hide) {#hide, hide}
/* clang-format on */

static const struct place {
    const char *name;
    void (*hide)(int i);
} places[] = {
    PLACE(at_its_end),
    PLACE(under_a_tag),
    PLACE(unaligned_in_data),
    PLACE(in_the_last_bytes_of_a_block),
    PLACE(deep_in_an_untouched_block),
    PLACE(in_a_protected_block),
    PLACE(in_a_protected_mapping),
    PLACE(across_pages_of_a_mapping),
    PLACE(in_shared_memory_that_is_not_paged_in),
    PLACE(in_a_mapped_file_that_is_too_short),
    PLACE(above_the_break),
    PLACE(in_epoll),
    PLACE(in_a_timer),
    PLACE(in_a_queued_signal),
    PLACE(in_a_thread_that_blocks_signals),
    PLACE(as_the_result_of_a_thread),
};

/* Each block has a neighbour that stays, so that its cell is soon used again once it is free. */
static void hide_all(void (*hide)(int i), size_t bytes)
{
    static void *volatile neighbours[HIDDEN], *volatile until_hidden;
    sem_init(&thread_is_ready, false, 0);
    for (int i = 0; i < HIDDEN; i++) {
        until_hidden = new_filled(bytes, 1);
        hidden[i] = disguise(until_hidden);
        neighbours[i] = new_filled(bytes, 1);
        hide(i);
        if (mode_is(GUARD))
            free(until_hidden);
    }
    until_hidden = NULL;
    opaque(neighbours[0]);
}

static int count_reused(void (*hide)(int i), size_t bytes)
{
    void (*volatile not_inlined)(void (*)(int), size_t) = hide_all;
    not_inlined(hide, bytes);
    wipe_stack();
    int reused = 0, scans = count_scans();
    for (size_t done = 0; done < 5 * MIB; done += bytes) {
        uintptr_t block = disguise(new_filled(bytes, 2));
        for (int i = 0; i < HIDDEN; i++) {
            reused += block == hidden[i];
            hidden[i] = block == hidden[i] ? 0 : hidden[i];
        }
        if (mode_is(GUARD))
            free(reveal(block));
    }
    ck_assert_int_ge(count_scans(), scans + 3);
    return reused;
}

START_TEST(block_without_a_pointer_is_reused)
{
    ck_assert_int_ge(count_reused(nowhere, _i ? SIGNAL_STACK : SMALL), HIDDEN * 3 / 4);
}
END_TEST

START_TEST(hidden_pointer_keeps_its_block)
{
    int reused = count_reused(places[_i].hide, SMALL);
    ck_assert_msg(reused == 0, "%d blocks were lost %s", reused, places[_i].name);
}
END_TEST

START_TEST(signal_stacks_are_kept)
{
    ck_assert_int_eq(count_reused(as_a_signal_stack, SIGNAL_STACK), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, EAGER | GUARD, "1M");
    tcase_add_loop_test(tests, block_without_a_pointer_is_reused, 0, 2);
    tcase_add_loop_test(tests, hidden_pointer_keeps_its_block, 0, COUNT_OF(places));
    tcase_add_test(tests, signal_stacks_are_kept);
}
