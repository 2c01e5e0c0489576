/* bounded.c - a program that leaks without end runs in bounded memory, and keeps what is alive. */
#include "tests/preload/frame.h"

#include <malloc.h>

#define BOUND (128 * MIB)
#define LEAKED (2 * BOUND)

enum { KEPT = 64, LIST_LENGTH = 100 };

struct node {
    struct node *next;
    char *text;
};

/* Keeps a few of the blocks from the same stacks as the leaks, and checks them much later. */
static void leak_most(void *(*make)(size_t bytes, size_t round), size_t bytes, size_t total)
{
    static void *volatile kept[KEPT];
    size_t rounds = total / bytes, step = rounds / KEPT, touched = bytes < KIB ? bytes : KIB;
    for (size_t round = 0; round < step * KEPT; round++) {
        bool keep = round % step == 0;
        void *block = make(bytes, round);
        REQUIRE(block != NULL);
        opaque(memset(block, keep ? (int)(round / step) : 0xee, touched));
        if (keep)
            kept[round / step] = block;
    }
    for (int i = 0; i < KEPT; i++)
        REQUIRE(is_filled(kept[i], touched, i));
    ck_assert_uint_lt(peak_bytes(), BOUND);
}

static void *from_one_site(size_t bytes, size_t round)
{
    (void)round;
    return new_filled(bytes, 0xee);
}

START_TEST(leak_of_any_size_is_bounded)
{
    static const size_t sizes[] = {40, 3000, 100 * KIB, 300 * KIB};
    leak_most(from_one_site, sizes[_i], _i == 0 ? BOUND : LEAKED);
}
END_TEST

// NOLINTBEGIN(clang-analyzer-unix.Malloc,readability-function-size)
/* The number in each keeps the compiler from merging the calls. */
#define SITE(number)                                                                               \
    case number: {                                                                                 \
        void *block = malloc(bytes);                                                               \
        __asm__ volatile("" : "+r"(block) : "i"(number));                                          \
        return block;                                                                              \
    }
#define SITES_4(n) SITE(4 * (n)) SITE(4 * (n) + 1) SITE(4 * (n) + 2) SITE(4 * (n) + 3)
#define SITES_16(n) SITES_4(4 * (n)) SITES_4(4 * (n) + 1) SITES_4(4 * (n) + 2) SITES_4(4 * (n) + 3)
#define SITES_80(n)                                                                                \
    SITES_16(n) SITES_16((n) + 1) SITES_16((n) + 2) SITES_16((n) + 3) SITES_16((n) + 4)

static void *from_hundreds_of_sites(size_t bytes, size_t round)
{
    switch (round % 320) {
        SITES_80(0) SITES_80(5) SITES_80(10) SITES_80(15)
    }
    return NULL;
}
// NOLINTEND(clang-analyzer-unix.Malloc,readability-function-size)

START_TEST(leak_from_hundreds_of_sites_is_bounded)
{
    leak_most(from_hundreds_of_sites, 500, LEAKED);
}
END_TEST

static void *by_growing(size_t bytes, size_t round)
{
    return realloc(round % 2 ? calloc(bytes / 4, 1) : memalign(64, bytes / 4), bytes);
}

START_TEST(leak_through_realloc_is_bounded)
{
    leak_most(by_growing, 1000, LEAKED);
}
END_TEST

__attribute__((noinline)) static struct node *new_ring(int byte)
{
    struct node *first = NULL, *last = NULL;
    for (int i = 0; i < LIST_LENGTH; i++) {
        struct node *node = new_filled(sizeof *node, 0);
        *node = (struct node){first, new_filled(400, byte)};
        first = node;
        last = last ? last : node;
    }
    return last->next = first;
}

START_TEST(leak_of_linked_blocks_is_bounded)
{
    const struct node *kept = NULL;
    for (size_t round = 0, rounds = LEAKED / LIST_LENGTH / 400; round < rounds; round++) {
        const struct node *ring = new_ring(round == rounds / 2);
        kept = round == rounds / 2 ? ring : kept;
    }
    for (int i = 0; i < LIST_LENGTH; i++, kept = kept->next)
        REQUIRE(kept != NULL && is_filled(kept->text, 400, 1));
    ck_assert_uint_lt(peak_bytes(), BOUND);
}
END_TEST

START_TEST(leak_of_50_gib_runs_in_steady_memory)
{
    const size_t bytes = 40 * MIB;
    size_t after_warming_up = 0;
    for (size_t done = 0; done < 50 * GIB; done += bytes) {
        char *block = malloc(bytes);
        REQUIRE(block != NULL);
        opaque(memset(block, 1, 16 * KIB));
        after_warming_up = done < 5 * GIB ? peak_bytes() : after_warming_up;
    }
    ck_assert_uint_lt(peak_bytes(), after_warming_up + 16 * MIB);
    ck_assert_uint_lt(mallinfo2().arena, GIB);
}
END_TEST

/* Nothing but the free tells these blocks from leaks. */
START_TEST(stack_is_trusted_once_a_dead_looking_block_is_freed)
{
    static uintptr_t held[160 * KIB];
    for (int i = 0; i < COUNT_OF(held); i++) {
        held[i] = disguise(new_filled(1000, i));
        if (i % 1000 == 0 && i >= 20000) {
            free(reveal(held[i - 20000]));
            held[i - 20000] = 0;
        }
    }
    for (int i = 0; i < COUNT_OF(held); i++)
        REQUIRE(held[i] == 0 || is_filled(reveal(held[i]), 1000, i));
    ck_assert_int_ge(count_scans(), 5);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, CAREFUL | EAGER, NULL);
    tcase_add_loop_test(tests, leak_of_any_size_is_bounded, 0, 4);
    tcase_add_test(tests, leak_from_hundreds_of_sites_is_bounded);
    tcase_add_test(tests, leak_through_realloc_is_bounded);
    tcase_add_test(tests, leak_of_linked_blocks_is_bounded);
    if (mode_is(CAREFUL)) {
        tcase_add_test(tests, leak_of_50_gib_runs_in_steady_memory);
        tcase_add_test(tests, stack_is_trusted_once_a_dead_looking_block_is_freed);
    }
}
