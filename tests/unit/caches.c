/* caches.c - a thread's own supply of cells, and what a collection does to it. */
#include "src/runtime/cache.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

enum { CELL_BYTES = 64, DIRT = 0x5a, MAX_CELLS = HBLK_BYTES / GRANULE_BYTES };

static struct supply supply;
static struct cache *cache;
static unsigned size_class;

static void start_supply(void)
{
    start_heap();
    supply_init(&supply);
}

static struct span *give_span(size_t cell_bytes)
{
    size_class = size_class_of(cell_bytes);
    ck_assert(supply_equip(&supply, KIND_NORMAL));
    cache = &supply.caches[KIND_NORMAL][size_class];
    struct span *span = sweep_find_span(KIND_NORMAL, size_class, POOL_MAY_GROW);
    cache_add_span(cache, span);
    return span;
}

/* NULL once the spans are used up. */
static char *take(void)
{
    return cache->vacant || cache_advance(&supply, cache) ? cache_take_vacant(cache) : NULL;
}

static void put(void *object)
{
    if (cache->freed_room == 0)
        cache_flush_freed(cache, size_class);
    cache_put_freed(cache, cell_at(object));
}

static void collect_with_supply(void *const *roots, size_t count)
{
    begin_marking_from(roots, count);
    mark_until_done();
    supply_mark_held_cells(&supply);
    mark_end();
    begin_sweep();
    supply_sweep_spans(&supply);
}

START_TEST(new_supply_sends_every_request_to_the_slow_path)
{
    give_span(CELL_BYTES);
    ck_assert(take() != NULL);
    ck_assert_ptr_eq(supply.caches[KIND_POINTER_FREE], no_caches);
    ck_assert(is_filled(no_caches, 0, sizeof no_caches));
}
END_TEST

/* _i is the size class. */
START_TEST(each_cell_is_handed_out_once_in_address_order)
{
    size_t bytes = size_classes.shapes[_i].cell_bytes;
    struct span *spans[2];
    for (int i = 0; i < 2; i++)
        spans[i] = give_span(bytes);
    for (int i = 0; i < 2; i++) {
        for (size_t slot = 0; slot < spans[i]->cells; slot++) {
            char *expected = (char *)span_start(spans[i]) + slot * bytes;
            expect(!is_live(expected), "cell %zu is live too early", slot);
            expect(take() == expected && is_live(expected), "cell %zu was passed over", slot);
        }
    }
    ck_assert_ptr_null(take());
    ck_assert_uint_eq(supply.counts.allocated, 2 * bytes * spans[0]->cells);
}
END_TEST

/* _i is the size class and the seed. */
START_TEST(holes_are_cleared_and_their_neighbours_left_alone)
{
    static void *kept[MAX_CELLS];
    struct size_class shape = size_classes.shapes[_i];
    size_t bytes = shape.cell_bytes, kept_count = 0, taken = 0;
    seed_random(_i);
    for (size_t slot = 0; slot < shape.cells; slot++) {
        void *object = memset(new_object(KIND_NORMAL, bytes), DIRT, bytes);
        if (slot == 0 || (slot > 1 && random_below(3) == 0))
            kept[kept_count++] = object;
    }
    collect_from(kept, kept_count);
    ck_assert_ptr_eq(give_span(bytes), span_at(kept[0]));
    for (char *object; (object = take()); taken++) {
        expect(is_filled(object, 0, bytes), "hole %zu is not cleared", taken);
        memset(object, ~DIRT, bytes);
    }
    ck_assert_uint_eq(taken, shape.cells - kept_count);
    for (size_t i = 0; i < kept_count; i++)
        expect(is_filled(kept[i], DIRT, bytes), "survivor %zu was overwritten", i);
}
END_TEST

START_TEST(collection_leaves_a_cache_all_that_it_had_yet_to_hand_out)
{
    struct span *first = give_span(CELL_BYTES), *second = give_span(CELL_BYTES);
    char *dead = take();
    collect_with_supply(NULL, 0);
    sweep_some(SIZE_MAX);
    ck_assert(!is_live(dead));
    ck_assert_ptr_null(sweep_find_span(KIND_NORMAL, size_class, POOL_RESIDENT_ONLY));

    size_t taken = 0;
    for (char *object; (object = take()); taken++)
        expect(is_live(object) && object != dead, "cell %zu", taken);
    ck_assert_uint_eq(taken, first->cells + second->cells - 1);
}
END_TEST

START_TEST(object_taken_before_a_lazy_sweep_survives_it)
{
    give_span(CELL_BYTES);
    take();
    collect_with_supply(NULL, 0);
    char *young = take();
    sweep_some(SIZE_MAX);
    ck_assert(is_live(young));
}
END_TEST

START_TEST(freed_cell_is_sealed_until_it_comes_back_cleared)
{
    give_span(CELL_BYTES);
    char *object = memset(take(), DIRT, CELL_BYTES);
    ck_assert(!cell_is_sealed(cell_at(object)));
    put(object);
    ck_assert(cell_is_sealed(cell_at(object)));
    ck_assert_ptr_eq(cache_take_freed(cache), object);
    ck_assert(!cell_is_sealed(cell_at(object)) && is_filled(object, 0, CELL_BYTES));
    ck_assert_ptr_null(cache->freed);
}
END_TEST

START_TEST(freed_list_survives_a_collection_until_it_is_flushed)
{
    give_span(CELL_BYTES);
    char *first = take(), *second = take(), *dead = take();
    put(first);
    put(second);
    collect_with_supply(NULL, 0);
    ck_assert(is_live(first) && is_live(second) && !is_live(dead));
    cache_flush_freed(cache, size_class);
    ck_assert(!is_live(first) && !is_live(second));
}
END_TEST

static void flush_freed(void)
{
    cache_flush_freed(cache, size_class);
}

START_TEST(write_to_a_freed_object_is_diagnosed)
{
    give_span(CELL_BYTES);
    char *object = take();
    put(object);
    ck_assert_ptr_null(last_words_of(flush_freed));
    memset(object, DIRT, WORD_BYTES);
    const char *message = last_words_of(flush_freed);
    ck_assert(message != NULL && strstr(message, "freed object was overwritten"));
}
END_TEST

/* _i cells are gone from the window already. */
START_TEST(batch_links_and_allocates_the_vacant_cells_and_no_others)
{
    char *next = (char *)span_start(give_span(CELL_BYTES));
    ck_assert(cache_advance(&supply, cache));
    for (int i = 0; i < _i; i++)
        next = take() + CELL_BYTES;
    size_t vacant = count_bits(cache->vacant), linked = 0;
    void *list;
    cache_take_batch(&supply, cache, &list);
    for (; list != NULL; list = *(void **)list, next += CELL_BYTES, linked++)
        expect(list == next && is_live(list), "link %zu", linked);
    ck_assert_uint_eq(linked, vacant);
    ck_assert(!is_live(next));
    ck_assert_ptr_eq(take(), next);
}
END_TEST

START_TEST(released_supply_keeps_only_its_live_objects)
{
    struct span *used = give_span(CELL_BYTES);
    give_span(CELL_BYTES);
    char *kept = take(), *freed = take();
    put(freed);
    supply_release(&supply);
    ck_assert(is_live(kept) && !is_live(freed));
    ck_assert_uint_eq(occupied_bytes(), CELL_BYTES);
    ck_assert_uint_eq(pool_usage.in_use, HBLK_BYTES);
    ck_assert_ptr_eq(span_densest(KIND_NORMAL, size_class), used);
    ck_assert_ptr_eq(supply.caches[KIND_NORMAL], no_caches);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_supply, NULL);
    tcase_add_test(tests, new_supply_sends_every_request_to_the_slow_path);
    tcase_add_loop_test(tests, each_cell_is_handed_out_once_in_address_order, 1, CLASS_COUNT);
    tcase_add_loop_test(tests, holes_are_cleared_and_their_neighbours_left_alone, 1, CLASS_COUNT);
    tcase_add_test(tests, collection_leaves_a_cache_all_that_it_had_yet_to_hand_out);
    tcase_add_test(tests, object_taken_before_a_lazy_sweep_survives_it);
    tcase_add_test(tests, freed_cell_is_sealed_until_it_comes_back_cleared);
    tcase_add_test(tests, freed_list_survives_a_collection_until_it_is_flushed);
    tcase_add_test(tests, write_to_a_freed_object_is_diagnosed);
    tcase_add_loop_test(tests, batch_links_and_allocates_the_vacant_cells_and_no_others, 0, 2);
    tcase_add_test(tests, released_supply_keeps_only_its_live_objects);
}
