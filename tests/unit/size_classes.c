/* size_classes.c - the sizes that requests are rounded up to, and the spans that hold them. */
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

static size_t bytes_of(unsigned size_class)
{
    return size_classes.shapes[size_class].cell_bytes;
}

START_TEST(every_request_gets_the_smallest_class_that_fits)
{
    size_classes_init(false);
    for (size_t bytes = 0; bytes <= LARGEST_CELL_BYTES; bytes++) {
        unsigned size_class = size_class_of(bytes);
        expect(size_class != LARGE_CLASS && size_class < CLASS_COUNT, "%zu bytes: class %u", bytes,
               size_class);
        expect(bytes_of(size_class) >= bytes, "%zu bytes do not fit", bytes);
        expect(size_class == 1 || bytes_of(size_class - 1) < bytes, "%zu bytes fit a smaller class",
               bytes);
        expect(bytes_of(size_class) - bytes <= max_size(GRANULE_BYTES, bytes / 8),
               "%zu bytes are given %zu", bytes, bytes_of(size_class));
    }
    ck_assert_uint_eq(size_class_of(LARGEST_CELL_BYTES), CLASS_COUNT - 1);
    ck_assert_uint_eq(size_class_of(LARGEST_CELL_BYTES + 1), LARGE_CLASS);
    ck_assert_uint_eq(size_class_of(SIZE_MAX), LARGE_CLASS);
}
END_TEST

/* _i is the padding. */
START_TEST(table_leaves_room_for_the_padding_and_no_more)
{
    size_classes_init(!_i);
    size_classes_init(_i);
    for (size_t request = 0; request <= LARGEST_TABLED_REQUEST; request++)
        expect(size_classes.of_request[request] == size_class_of(request + _i), "%zu", request);
    ck_assert_uint_eq(padded(100), 100 + _i);
    ck_assert_uint_eq(padded(SIZE_MAX), SIZE_MAX);
}
END_TEST

START_TEST(spans_hold_all_the_cells_that_fit_and_waste_little)
{
    size_classes_init(false);
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        struct size_class shape = size_classes.shapes[size_class];
        size_t span_bytes = (size_t)shape.blocks * HBLK_BYTES;
        ck_assert_uint_eq(shape.cell_bytes % GRANULE_BYTES, 0);
        ck_assert_uint_eq(shape.cells, span_bytes / shape.cell_bytes);
        ck_assert_uint_le(span_bytes % shape.cell_bytes, span_bytes / 16);
    }
}
END_TEST

START_TEST(reciprocal_divides_every_offset_of_every_span_exactly)
{
    start_heap();
    for (unsigned size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct span *span = span_create(KIND_NORMAL, size_class, POOL_MAY_GROW);
        uint64_t reciprocal = span_header(span)->reciprocal;
        for (size_t offset = 0; offset < (size_t)span->blocks * HBLK_BYTES; offset++)
            expect(offset * reciprocal >> RECIPROCAL_SHIFT == offset / bytes_of(size_class),
                   "offset %zu among cells of %zu bytes", offset, bytes_of(size_class));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_request_gets_the_smallest_class_that_fits);
    tcase_add_loop_test(tests, table_leaves_room_for_the_padding_and_no_more, 0, 2);
    tcase_add_test(tests, spans_hold_all_the_cells_that_fit_and_waste_little);
    tcase_add_test(tests, reciprocal_divides_every_offset_of_every_span_exactly);
}
