/* hblk.c - from any word to the cell that it points into, or to nothing. */
#include "platform/memory.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <sys/mman.h>

static const size_t large_sizes[] = {LARGEST_CELL_BYTES + GRANULE_BYTES, 5 * HBLK_BYTES, 3 * MIB};

static bool is_found(uintptr_t address)
{
    struct cell cell;
    return cell_find(address, &cell);
}

static void expect_cell(const struct span *span, size_t offset, size_t slot)
{
    struct cell cell;
    expect(cell_find(span_start(span) + offset, &cell) && cell_span(cell) == span &&
               cell.start == span_start(span) + slot * span->object_bytes &&
               cell.state == span_header(span)->states + slot &&
               cell_bytes(cell) == span->object_bytes,
           "offset %zu misses cell %zu of %zu bytes", offset, slot, span->object_bytes);
}

START_TEST(every_address_in_a_span_leads_to_its_cell)
{
    start_heap();
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct span *span = span_create(KIND_NORMAL, size_class, POOL_MAY_GROW);
        for (size_t offset = 0; offset < (size_t)span->blocks * HBLK_BYTES; offset++)
            expect_cell(span, offset, offset / span->object_bytes);
    }
}
END_TEST

START_TEST(padding_after_the_last_cell_is_always_free)
{
    start_heap();
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct size_class shape = size_classes.shapes[size_class];
        char *last = NULL;
        /* Two spans, so that a state past the first one's own would be a live one. */
        for (size_t i = 0; i < 2 * (size_t)shape.cells; i++) {
            char *object = new_object(KIND_POINTER_FREE, shape.cell_bytes);
            last = i < shape.cells ? object : last;
        }
        ck_assert(is_live(last + shape.cell_bytes - 1));
        if (shape.cells * shape.cell_bytes < (size_t)shape.blocks * HBLK_BYTES)
            ck_assert_msg(!is_live(last + shape.cell_bytes), "class %u", size_class);
    }
}
END_TEST

START_TEST(every_address_in_a_large_object_leads_to_it)
{
    start_heap();
    const struct span *span = span_at(new_object(KIND_NORMAL, large_sizes[_i]));
    for (size_t offset = 0; offset < large_sizes[_i]; offset++)
        expect_cell(span, offset, 0);
    ck_assert(!is_found(span_start(span) - 1));
    ck_assert(!is_found(span_start(span + span->blocks)));
}
END_TEST

START_TEST(object_that_grows_in_place_is_found_from_its_new_part)
{
    start_heap();
    char *object = new_object(KIND_NORMAL, 5 * HBLK_BYTES);
    ck_assert(!is_live(object + 8 * HBLK_BYTES - 1));
    ck_assert(span_fit_large(span_at(object), 8 * HBLK_BYTES, POOL_MAY_GROW));
    expect_cell(span_at(object), 8 * HBLK_BYTES - 1, 0);
    ck_assert_uint_eq(occupied_bytes(), 8 * HBLK_BYTES);
}
END_TEST

START_TEST(words_outside_spans_lead_nowhere)
{
    start_heap();
    ck_assert(!is_found(heap.base + HBLK_BYTES));
    uintptr_t object = (uintptr_t)new_words(2), end = heap.base + heap.extent;
    const uintptr_t words[] = {
        0,
        1,
        UINTPTR_MAX,
        heap.base - 1,
        heap.base,
        heap.base + HBLK_BYTES - 1,
        end,
        end - 1,
        (uintptr_t)&object,
        object | (uintptr_t)1 << 63,
    };
    for (int i = 0; i < COUNT_OF(words); i++)
        ck_assert_msg(!is_found(words[i]), "word %d was found", i);
    ck_assert(is_found(object));
}
END_TEST

START_TEST(destroyed_span_leaves_no_header_behind)
{
    start_heap();
    char *doomed = new_object(KIND_NORMAL, 100 * KIB), *kept = new_object(KIND_NORMAL, 100 * KIB);
    span_destroy(span_at(doomed));
    for (size_t offset = 0; offset < 100 * KIB; offset += KIB)
        expect(!is_found((uintptr_t)doomed + offset) && is_live(kept + offset), "at %zu", offset);
}
END_TEST

START_TEST(lookup_works_far_into_a_large_heap)
{
    start_heap();
    ck_assert_ptr_nonnull(pool_take(300 * MIB / HBLK_BYTES, 1, POOL_MAY_GROW));
    const struct span *span = span_at(new_object(KIND_NORMAL, 300 * KIB));
    expect_cell(span, 300 * KIB - 1, 0);
    for (size_t block = 0; block < heap_blocks(); block++)
        expect(is_found(heap.base + block * HBLK_BYTES) ==
                   (block - span_index(span) < span->blocks),
               "block %zu", block);
}
END_TEST

START_TEST(heap_starts_elsewhere_if_its_tables_meet_a_mapping)
{
    uintptr_t first_choice = os_suggest_heap_base(0), below = 128 * KIB * MIB;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    void *wanted = (void *)(first_choice - below);
    ck_assert_ptr_eq(mmap(wanted, below, PROT_NONE, flags, -1, 0), wanted);
    start_heap();
    ck_assert_uint_ne(heap.base, first_choice);
    ck_assert(is_live(new_words(2)));
}
END_TEST

START_TEST(walk_over_a_set_meets_its_members_in_order)
{
    start_heap();
    struct span *members[3];
    for (int i = 0; i < COUNT_OF(members); i++) {
        new_object(KIND_NORMAL, 100 * KIB);
        members[i] = span_at(new_object(KIND_UNCOLLECTABLE, 100 * KIB));
    }
    int met = 0;
    FOR_EACH_SPAN (SPANS_UNCOLLECTABLE, span) {
        ck_assert(met < COUNT_OF(members) && span == members[met++]);
        span_destroy(span);
    }
    ck_assert_int_eq(met, COUNT_OF(members));
    ck_assert_ptr_null(span_next_in(SPANS_UNCOLLECTABLE, &(size_t){0}));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_address_in_a_span_leads_to_its_cell);
    tcase_add_test(tests, padding_after_the_last_cell_is_always_free);
    tcase_add_loop_test(tests, every_address_in_a_large_object_leads_to_it, 0,
                        COUNT_OF(large_sizes));
    tcase_add_test(tests, object_that_grows_in_place_is_found_from_its_new_part);
    tcase_add_test(tests, words_outside_spans_lead_nowhere);
    tcase_add_test(tests, destroyed_span_leaves_no_header_behind);
    tcase_add_test(tests, lookup_works_far_into_a_large_heap);
    tcase_add_test(tests, heap_starts_elsewhere_if_its_tables_meet_a_mapping);
    tcase_add_test(tests, walk_over_a_set_meets_its_members_in_order);
}
