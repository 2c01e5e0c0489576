/* asan_program.c - hold objects in AddressSanitizer's fake frames alone.  See asan.sh. */
#include "tests/support/garbage.h"

#include <err.h>
#include <gc.h>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

/* The main thread, a registered one and a foreign one each hold objects in nested frames. */
enum { THREADS = 3, FRAMES = 3, HELD = THREADS * FRAMES * WATCHED, EXIT_SKIPPED = 77 };

static pthread_barrier_t barrier;

static void wait_for_check(void)
{
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
}

static void check(void)
{
    pthread_barrier_wait(&barrier);
    GC_word before = GC_get_gc_no();
    churn(16 << 20);
    int deaths = collect_and_count_deaths();
    if (GC_get_gc_no() == before)
        errx(EXIT_FAILURE, "no collection took place");
    if (deaths > 0)
        errx(EXIT_FAILURE, "%d of %d objects in fake frames were collected", deaths, HELD);
    pthread_barrier_wait(&barrier);
}

static __attribute__((noinline)) void hold(int frames, void (*innermost)(void))
{
    void *volatile held[WATCHED];
    if (!__asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), (void *)held, NULL, NULL))
        errx(EXIT_SKIPPED, "this compiler puts no frames on a fake stack");
    fill_with_watched(held);
    if (frames > 1)
        hold(frames - 1, innermost);
    else
        innermost();
    for (int i = 0; i < WATCHED; i++)
        held[i] = NULL;
}

static void *hold_in_thread(void *unused)
{
    hold(FRAMES, wait_for_check);
    return unused;
}

int main(void)
{
    pthread_t registered, foreign;
    GC_INIT();
    pthread_barrier_init(&barrier, NULL, THREADS);
    if (GC_pthread_create(&registered, NULL, hold_in_thread, NULL) != 0 ||
        pthread_create(&foreign, NULL, hold_in_thread, NULL) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    hold(FRAMES, check);
    GC_pthread_join(registered, NULL);
    pthread_join(foreign, NULL);

    int deaths = collect_and_count_deaths();
    if (deaths < THREADS * FRAMES * NEARLY_ALL)
        errx(EXIT_FAILURE, "only %d of %d dropped objects died", deaths, HELD);
    return EXIT_SUCCESS;
}
