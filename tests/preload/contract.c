/* contract.c - each function of the malloc family does what glibc's does. */
#include "tests/preload/frame.h"
#include "tests/safety/usage.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>

static const size_t sizes[] = {0,    1,    15,       16,       17,        100, 1024,   2047,
                               2048, 4096, 16 * KIB, 32 * KIB, 100 * KIB, MIB, 5 * MIB};
/* Volatile, or the compiler would warn of them. */
static const volatile size_t impossible[] = {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 4096,
                                             SIZE_MAX / 2 + 1, (size_t)1 << 50};

static void *own(const char *name)
{
    Dl_info info;
    void *function = dlsym(RTLD_DEFAULT, name);
    ck_assert_msg(dladdr(function, &info) && strstr(info.dli_fname, "libgleaner-malloc"),
                  "%s is not replaced", name);
    return function;
}

static void use_and_free(void *block, size_t bytes, size_t alignment)
{
    REQUIRE(opaque(block) != NULL && (uintptr_t)opaque(block) % alignment == 0);
    REQUIRE(malloc_usable_size(block) >= bytes);
    free(opaque(memset(block, 0xff, bytes)));
}

START_TEST(whole_family_is_replaced)
{
    char names[] = "malloc free calloc realloc reallocarray cfree free_sized free_aligned_sized "
                   "aligned_alloc memalign posix_memalign valloc pvalloc malloc_usable_size "
                   "__libc_malloc __libc_free __libc_calloc __libc_realloc __libc_memalign "
                   "__libc_valloc __libc_pvalloc mallopt malloc_trim mallinfo mallinfo2 "
                   "malloc_stats malloc_info";
    for (char *rest = names; rest != NULL;)
        own(strsep(&rest, " "));
}
END_TEST

START_TEST(library_that_prefers_libc_shares_the_heap)
{
    void *library = dlopen("tests/preload/deep_library.so", RTLD_NOW | RTLD_DEEPBIND);
    ck_assert_ptr_nonnull(library);
    void *(*swap_block)(void *) = (void *(*)(void *))dlsym(library, "swap_block");
    use_and_free(swap_block(strdup("text")), 100, 16);
    ck_assert_ptr_eq(dlsym(dlopen("libc.so.6", RTLD_NOW), "realloc"), own("realloc"));
}
END_TEST

START_TEST(usable_bytes_of_blocks_are_aligned_and_apart)
{
    void *blocks[100];
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        int count = sizes[i] < MIB ? COUNT_OF(blocks) : 3;
        for (int k = 0; k < count; k++) {
            blocks[k] = malloc(sizes[i]); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
            memset(blocks[k], k, malloc_usable_size(blocks[k]));
        }
        for (int k = 0; k < count; k++) {
            REQUIRE(is_filled(blocks[k], malloc_usable_size(blocks[k]), k));
            use_and_free(blocks[k], sizes[i], 16);
        }
    }
    ck_assert_uint_eq(malloc_usable_size(NULL), 0);
}
END_TEST

START_TEST(calloc_clears_memory_that_was_used)
{
    for (int i = 1; i < COUNT_OF(sizes); i++) {
        for (int round = 0; round < (sizes[i] < MIB ? 100 : 8); round++) {
            void *block = calloc(sizes[i], 1);
            REQUIRE(is_filled(block, sizes[i], 0));
            use_and_free(block, sizes[i], 16);
        }
    }
}
END_TEST

START_TEST(realloc_keeps_the_content_between_any_sizes)
{
    for (int from = 1; from < COUNT_OF(sizes); from++) {
        for (int to = 1; to < COUNT_OF(sizes); to++) {
            void *block = realloc(new_filled(sizes[from], from + to), sizes[to]);
            REQUIRE(is_filled(block, sizes[from < to ? from : to], from + to));
            use_and_free(block, sizes[to], 16);
        }
    }
    use_and_free(realloc(opaque(NULL), 40), 40, 16);
    use_and_free(reallocarray(new_filled(8, 1), 30, 50), 1500, 16);
}
END_TEST

START_TEST(large_block_that_moves_keeps_every_page)
{
    const size_t bytes = 9 * MIB + 40;
    uint32_t *block = malloc(bytes);
    void *in_the_way = new_filled(bytes, 7);
    for (uint32_t i = 0; i < bytes / sizeof i; i++)
        block[i] = i;
    uintptr_t before = disguise(block);
    block = realloc(block, 4 * bytes);
    REQUIRE(block != NULL && disguise(block) != before);
    for (uint32_t i = 0; i < bytes / sizeof i; i++)
        REQUIRE(block[i] == i);
    REQUIRE(is_filled(in_the_way, bytes, 7));
    free(block);
}
END_TEST

START_TEST(aligned_functions_align)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; sizes[i] < MIB; i++) {
        for (size_t alignment = sizeof(void *); alignment <= 4 * MIB; alignment *= 2) {
            void *block = NULL;
            REQUIRE(posix_memalign(&block, alignment, sizes[i]) == 0);
            use_and_free(memalign(alignment, sizes[i]), sizes[i], alignment);
            use_and_free(aligned_alloc(alignment, sizes[i]), sizes[i], alignment);
            use_and_free(block, sizes[i], alignment);
        }
        use_and_free(valloc(sizes[i]), sizes[i], page); // NOLINT(clang-analyzer-optin.*)
        use_and_free(pvalloc(sizes[i]), (sizes[i] + page - 1) / page * page, page);
    }
}
END_TEST

START_TEST(odd_alignment_is_rounded_up_or_refused)
{
    static const volatile size_t odd[] = {0, 1, 4, 24, 3000}, rounded[] = {16, 16, 16, 32, 4096};
    for (int i = 0; i < COUNT_OF(odd); i++) {
        void *untouched = &i;
        use_and_free(memalign(odd[i], 10), 10, rounded[i]);
        ck_assert_int_eq(posix_memalign(&untouched, odd[i], 10), EINVAL);
        ck_assert_ptr_eq(untouched, &i);
    }
    REQUIRE(opaque(memalign(impossible[0], 10)) == NULL && errno == EINVAL);
}
END_TEST

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it assumes that these calls can succeed.
#define IS_REFUSED(call) (errno = 0, opaque(call) == NULL && errno == ENOMEM)

START_TEST(impossible_size_fails_and_changes_nothing)
{
    size_t bytes = impossible[_i];
    void *volatile small = new_filled(40, 1), *volatile large = new_filled(MIB, 2), *result = NULL;
    REQUIRE(IS_REFUSED(malloc(bytes)) && IS_REFUSED(memalign(64, bytes)));
    REQUIRE(IS_REFUSED(valloc(bytes)) && IS_REFUSED(pvalloc(bytes)));
    REQUIRE(IS_REFUSED(calloc(1, bytes)) && IS_REFUSED(calloc(bytes, 1 << 14)));
    REQUIRE(IS_REFUSED(realloc(small, bytes)) && IS_REFUSED(realloc(large, bytes)));
    REQUIRE(IS_REFUSED(reallocarray(small, bytes, 1 << 14)));
    REQUIRE(posix_memalign(&result, 64, bytes) == ENOMEM && result == NULL);
    REQUIRE(is_filled(small, 40, 1) && is_filled(large, MIB, 2));
    free(small);
    free(large);
}
END_TEST
// NOLINTEND(clang-analyzer-unix.Malloc)

START_TEST(free_keeps_errno_even_through_a_scan)
{
    void (*volatile call_free)(void *) = free; /* the compiler assumes that it does */
    for (int i = 0; i < 20000; i++) {
        void *block = i == 0 ? NULL : new_filled(i % 100 ? 1000 : 200 * KIB, 1);
        errno = EDOM;
        call_free(block);
        REQUIRE(errno == EDOM);
    }
    ck_assert(!mode_is(GUARD) || count_scans() > 0);
}
END_TEST

START_TEST(large_blocks_are_not_touched)
{
    size_t before = usage_of(RESIDENT_BYTES);
    char *plain = malloc(GIB), *zeroed = calloc(GIB, 1);
    opaque(plain);
    opaque(zeroed);
    REQUIRE(plain != NULL && zeroed != NULL && zeroed[GIB - 1] == 0);
    plain[GIB / 2] = 1;
    plain = realloc(plain, 2 * GIB);
    REQUIRE(plain != NULL && plain[GIB / 2] == 1);
    free(plain);
    free(zeroed);
    ck_assert_uint_lt(peak_bytes(), before + 48 * MIB);
}
END_TEST

START_TEST(large_block_grows_in_place)
{
    char *block = new_filled(8 * MIB, 1);
    int moves = 0;
    for (size_t bytes = 9 * MIB; bytes <= 200 * MIB; bytes += MIB) {
        uintptr_t before = disguise(block);
        REQUIRE((block = realloc(block, bytes)) != NULL);
        moves += disguise(block) != before;
    }
    ck_assert_int_le(moves, 2);
    REQUIRE(is_filled(block, 8 * MIB, 1));
    free(block);
}
END_TEST

START_TEST(freed_large_block_goes_back_to_the_system)
{
    void *block = new_filled(64 * MIB, 1);
    size_t before = usage_of(RESIDENT_BYTES);
    free(block);
    ck_assert_uint_lt(usage_of(RESIDENT_BYTES), before - 56 * MIB);
}
END_TEST

START_TEST(malloc_trim_gives_back_what_was_freed)
{
    static void *blocks[16 * KIB];
    for (int i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = new_filled(1000, 1);
    size_t before = usage_of(RESIDENT_BYTES);
    for (int i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    ck_assert_int_eq(malloc_trim(0), 1);
    ck_assert_uint_lt(usage_of(RESIDENT_BYTES), before - 10 * MIB);
}
END_TEST

START_TEST(statistics_describe_this_heap)
{
    size_t before = mallinfo2().uordblks;
    void *block = new_filled(10 * MIB, 1);
    struct mallinfo2 figures = mallinfo2();
    ck_assert(figures.uordblks >= before + 9 * MIB && figures.uordblks < before + 12 * MIB);
    ck_assert_uint_eq(figures.arena, figures.uordblks + figures.fordblks);
    ck_assert_int_ge(mallinfo().uordblks, 10 * MIB);
    ck_assert_int_eq(mallopt(M_ARENA_MAX, 1), 1);

    malloc_stats();
    ck_assert_int_eq(count_logged("in use bytes"), 1);
    ck_assert_int_eq(malloc_info(0, stderr), 0);
    ck_assert_int_eq(count_logged("</malloc>"), 1);
    ck_assert_int_eq(malloc_info(1, stderr), -1);
    free(block);
}
END_TEST

void add_tests(TCase *tests)
{
    run_in_modes(tests, ALL_MODES, NULL);
    tcase_add_test(tests, whole_family_is_replaced);
    tcase_add_test(tests, library_that_prefers_libc_shares_the_heap);
    tcase_add_test(tests, usable_bytes_of_blocks_are_aligned_and_apart);
    tcase_add_test(tests, calloc_clears_memory_that_was_used);
    tcase_add_test(tests, realloc_keeps_the_content_between_any_sizes);
    tcase_add_test(tests, large_block_that_moves_keeps_every_page);
    tcase_add_test(tests, aligned_functions_align);
    tcase_add_test(tests, odd_alignment_is_rounded_up_or_refused);
    tcase_add_loop_test(tests, impossible_size_fails_and_changes_nothing, 0, COUNT_OF(impossible));
    tcase_add_test(tests, free_keeps_errno_even_through_a_scan);
    tcase_add_test(tests, large_blocks_are_not_touched);
    tcase_add_test(tests, large_block_grows_in_place);
    tcase_add_test(tests, freed_large_block_goes_back_to_the_system);
    if (!mode_is(GUARD))
        tcase_add_test(tests, malloc_trim_gives_back_what_was_freed);
    tcase_add_test(tests, statistics_describe_this_heap);
}
