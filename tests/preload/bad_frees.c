/* bad_frees.c - a double or invalid free stops the program, and says why. */
#include "tests/preload/frame.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static const size_t sizes[] = {1, 100, 5000, 100 * KIB, 40 * MIB};
/* The compiler would object to these faults, or remove them. */
static void (*volatile call_free)(void *) = free;
static void *(*volatile call_realloc)(void *, size_t) = realloc;
static char *volatile block;

static void free_block(void)
{
    call_free(block);
}

static void resize_block(void)
{
    call_realloc(block, 50);
}

static void expect_stop(void (*fault)(void), const char *call, const char *cause)
{
    char message[200];
    int status = status_of(fault);
    ck_assert_msg(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "status %#x", status);
    (void)snprintf(message, sizeof message, "%s(%p): %s", call, (void *)block, cause);
    ck_assert_msg(count_logged(message) == 1, "no message \"%s\"", message);
}

/* Few allocations take the lock; many give the thread caches. */
static void prepare_block(size_t bytes)
{
    for (int i = 0; i < 100; i++)
        free(new_filled(bytes % 6000 + 1, 1));
    block = malloc(bytes);
}

static void free_twice(void)
{
    free_block();
    free_block();
}

START_TEST(double_free_is_named)
{
    prepare_block(sizes[_i]);
    expect_stop(free_twice, "free", "double free");
}
END_TEST

static void free_again_after_many_others(void)
{
    static void *others[2000];
    for (int i = 0; i < COUNT_OF(others); i++)
        others[i] = new_filled(100, 1);
    free_block();
    for (int i = 0; i < COUNT_OF(others); i++)
        free(others[i]);
    free_block();
}

START_TEST(double_free_is_found_after_many_other_frees)
{
    prepare_block(100);
    expect_stop(free_again_after_many_others, "free", "double free");
}
END_TEST

static void *free_in_thread(void *barrier)
{
    pthread_barrier_wait(barrier);
    free_block();
    return NULL;
}

static void free_in_two_threads(void)
{
    pthread_t thread;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, free_in_thread, &barrier) == 0);
    free_block();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

START_TEST(double_free_is_found_in_another_thread)
{
    prepare_block(sizes[_i]);
    expect_stop(free_in_two_threads, "free", "double free");
}
END_TEST

static void resize_after_free(void)
{
    free_block();
    resize_block();
}

START_TEST(realloc_of_a_freed_block_is_named)
{
    prepare_block(sizes[_i]);
    expect_stop(resize_after_free, "realloc", "double free");
}
END_TEST

static void free_in_another_way_and_again(void)
{
    static const char *const names[] = {"cfree", "free_sized", "free_aligned_sized", "__libc_free"};
    void *function = dlsym(RTLD_DEFAULT, names[(int)*block]);
    if (*block == 1)
        ((void (*)(void *, size_t))function)(block, 100);
    else if (*block == 2)
        ((void (*)(void *, size_t, size_t))function)(block, 16, 100);
    else
        ((void (*)(void *))function)(block);
    free_block();
}

START_TEST(other_names_of_free_do_free)
{
    block = new_filled(100, _i);
    expect_stop(free_in_another_way_and_again, "free", "double free");
}
END_TEST

static void resize_to_nothing_and_free(void)
{
    REQUIRE(call_realloc(block, 0) == NULL);
    free_block();
}

START_TEST(realloc_to_zero_bytes_frees)
{
    prepare_block(100);
    expect_stop(resize_to_nothing_and_free, "free", "double free");
}
END_TEST

START_TEST(pointer_into_a_block_is_named)
{
    prepare_block(sizes[_i]);
    block += 8;
    expect_stop(free_block, "free", "invalid pointer: it is 8 bytes inside the block");
    expect_stop(resize_block, "realloc", "invalid pointer: it is 8 bytes inside the block");
}
END_TEST

START_TEST(pointer_from_elsewhere_is_named)
{
    static char in_data[64];
    char *places[] = {in_data, __builtin_frame_address(0), (char *)16};
    block = places[_i];
    expect_stop(free_block, "free", "invalid pointer: it did not come from malloc");
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, ALL_MODES, NULL);
    tcase_add_loop_test(tests, double_free_is_named, 0, COUNT_OF(sizes));
    tcase_add_test(tests, double_free_is_found_after_many_other_frees);
    tcase_add_loop_test(tests, double_free_is_found_in_another_thread, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, realloc_of_a_freed_block_is_named, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, other_names_of_free_do_free, 0, 4);
    tcase_add_test(tests, realloc_to_zero_bytes_frees);
    tcase_add_loop_test(tests, pointer_into_a_block_is_named, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, pointer_from_elsewhere_is_named, 0, 3);
}
