/* meta.c - memory for the collector's own records. */
#include "src/base/meta.h"
#include "platform/memory.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <string.h>

enum { PIECES = 500, LARGEST_TRIED = 20 << 10 };

static const size_t sizes[] = {1, 32, 33, 1088, 1089, 16 << 10, (16 << 10) + 1, 200 << 10};

START_TEST(every_size_is_zeroed_and_aligned)
{
    for (size_t bytes = 1; bytes <= LARGEST_TRIED; bytes += bytes < 2 * KIB ? 1 : 31) {
        char *piece = meta_alloc(bytes);
        size_t alignment = bytes < CACHE_LINE_BYTES ? GRANULE_BYTES : CACHE_LINE_BYTES;
        expect(piece != NULL && is_filled(piece, 0, bytes), "%zu bytes are not zeroed", bytes);
        expect((uintptr_t)piece % alignment == 0, "%zu bytes are at %p", bytes, piece);
        memset(piece, 0xff, bytes);
        meta_free(piece, bytes);
    }
}
END_TEST

/* _i is the seed. */
START_TEST(pieces_never_overlap)
{
    static struct {
        void *start;
        size_t bytes;
    } pieces[PIECES];
    seed_random(_i);
    for (int step = 0; step < 30000; step++) {
        int i = (int)random_below(PIECES);
        expect(is_filled(pieces[i].start, i, pieces[i].bytes), "step %d: overwritten", step);
        meta_free(pieces[i].start, pieces[i].bytes);
        pieces[i].bytes = 1 + random_below((size_t)LARGEST_TRIED >> random_below(10));
        pieces[i].start = meta_alloc(pieces[i].bytes);
        expect(is_filled(pieces[i].start, 0, pieces[i].bytes), "step %d: not zeroed", step);
        memset(pieces[i].start, i, pieces[i].bytes);
        if (step % 1000 == 0)
            meta_trim();
    }
}
END_TEST

START_TEST(resizing_keeps_what_fits)
{
    size_t before = sizes[_i];
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        size_t after = sizes[i];
        char *piece = meta_resize(memset(meta_alloc(before), 0x5a, before), before, after);
        ck_assert_msg(is_filled(piece, 0x5a, min_size(before, after)), "to %zu bytes", after);
        memset(piece, 0xff, after);
        meta_free(piece, after);
    }
}
END_TEST

START_TEST(failed_resize_leaves_the_piece_as_it_was)
{
    char *piece = memset(meta_alloc(sizes[_i]), 0x5a, sizes[_i]);
    refuse_mappings(true);
    void *resized = meta_resize(piece, sizes[_i], 64 * MIB);
    refuse_mappings(false);
    ck_assert_ptr_null(resized);
    ck_assert(is_filled(piece, 0x5a, sizes[_i]));
    ck_assert_ptr_ne(meta_alloc(sizes[_i]), piece);
}
END_TEST

/* Takes pieces until there are no more, and frees them.  Returns their total size. */
static size_t exhaust_and_free(size_t bytes)
{
    size_t total = 0;
    void **last = NULL;
    for (void **piece; (piece = meta_alloc(bytes)); last = piece, total += bytes)
        *piece = last;
    for (void **next; last != NULL; last = next) {
        next = *last;
        meta_free(last, bytes);
    }
    return total;
}

START_TEST(freed_memory_serves_other_sizes)
{
    meta_free(meta_alloc(64), 64);
    refuse_mappings(true);
    size_t as_small = exhaust_and_free(64), as_large = exhaust_and_free(KIB);
    meta_trim();
    size_t after_trim = exhaust_and_free(64);
    refuse_mappings(false);
    ck_assert_uint_gt(as_small, 0);
    ck_assert_uint_ge(as_large, as_small / 10 * 9);
    ck_assert_uint_eq(after_trim, as_small);
}
END_TEST

START_TEST(trimming_gives_back_unused_pages_and_no_others)
{
    char *pieces[PIECES];
    size_t page = os_page_bytes(), resident = 0;
    for (int i = 0; i < PIECES; i++)
        pieces[i] = memset(meta_alloc(KIB), 0x5a, KIB);
    for (int i = 1; i < PIECES; i++)
        meta_free(pieces[i], KIB);
    meta_trim();
    for (int i = 0; i < PIECES; i++)
        resident += resident_bytes(align_down((uintptr_t)pieces[i], page), page) / page;
    ck_assert_uint_lt(resident, PIECES / 3);
    ck_assert(is_filled(pieces[0], 0x5a, KIB));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_size_is_zeroed_and_aligned);
    tcase_add_loop_test(tests, pieces_never_overlap, 0, 3);
    tcase_add_loop_test(tests, resizing_keeps_what_fits, 0, COUNT_OF(sizes));
    tcase_add_loop_test(tests, failed_resize_leaves_the_piece_as_it_was, 0, COUNT_OF(sizes));
    tcase_add_test(tests, freed_memory_serves_other_sizes);
    tcase_add_test(tests, trimming_gives_back_unused_pages_and_no_others);
}
