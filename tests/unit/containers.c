/* containers.c - the table, the vector and the address map, each against a plain array.
 * In the seeded tests, _i is the seed. */
#include "src/base/address_map.h"
#include "src/base/alloc_lock.h"
#include "src/base/vector.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

enum { SEEDS = 6, KEYS = 3000, STEPS = 60000, PHASE_STEPS = 10000 };

/* The value of each key, or zero. */
static uintptr_t model[KEYS];

static size_t model_count(void)
{
    size_t count = 0;
    for (size_t key = 0; key < KEYS; key++)
        count += model[key] != 0;
    return count;
}

/* Containers fill and drain by turns. */
static bool should_add(size_t step)
{
    return random_below(10) < (step / PHASE_STEPS % 2 ? 1 : 8);
}

START_TEST(table_agrees_with_an_array)
{
    struct table table = {0};
    unsigned shift = 9 * (unsigned)_i; /* keys that differ only in high bits, too */
    seed_random(_i);
    for (size_t step = 1; step <= STEPS; step++) {
        size_t index = random_below(KEYS);
        uintptr_t key = (index + 1) << shift;
        expect(table_find(&table, key) == (void *)model[index], "step %zu: wrong value", step);
        if (!should_add(step)) {
            table_remove(&table, key);
            model[index] = 0;
        } else if (model[index] == 0) {
            expect(table_add(&table, key, (void *)step), "step %zu: no memory", step);
            model[index] = step;
        }
        expect(table.count <= table.capacity / 4 * 3, "step %zu: too full", step);
    }
    ck_assert_uint_eq(table.count, model_count());
}
END_TEST

START_TEST(table_that_cannot_grow_keeps_its_entries)
{
    struct table table = {0};
    ck_assert(table_add(&table, 1, &table));
    refuse_mappings(true);
    uintptr_t refused = 2;
    while (table_add(&table, refused, &table))
        refused++;
    table_remove(&table, 1);
    bool added_after_removal = table_add(&table, 1, &table);
    refuse_mappings(false);

    ck_assert(added_after_removal);
    ck_assert_ptr_null(table_find(&table, refused));
    for (uintptr_t key = 1; key < refused; key++)
        expect(table_find(&table, key) == &table, "key %zu was lost", key);
}
END_TEST

START_TEST(vector_keeps_its_items_in_order_and_seldom_grows)
{
    struct vector vector = {0};
    size_t count = 100000, growths = 0, seen = 0;
    for (size_t i = 0; i < count; i++) {
        size_t capacity = vector.capacity_bytes;
        expect(VECTOR_APPEND(&vector, struct range, i, ~i), "no memory for item %zu", i);
        growths += vector.capacity_bytes != capacity;
    }
    VECTOR_FOR_EACH (&vector, struct range, item) {
        expect(item->low == seen && item->high == ~seen, "item %zu changed", seen);
        seen++;
    }
    ck_assert_uint_eq(seen, count);
    ck_assert_uint_le(growths, 32);

    vector_release(&vector);
    VECTOR_FOR_EACH (&vector, struct range, item)
        ck_abort_msg("a released vector has items");
}
END_TEST

START_TEST(vector_that_cannot_grow_keeps_its_items)
{
    struct vector vector = {0};
    ck_assert(vector_reserve(&vector, 1));
    refuse_mappings(true);
    size_t count = 0;
    while (VECTOR_APPEND(&vector, size_t, count))
        count++;
    refuse_mappings(false);

    ck_assert_uint_eq(vector.count, count);
    ck_assert(VECTOR_APPEND(&vector, size_t, count));
    for (size_t i = 0; i <= count; i++)
        expect(VECTOR_ITEMS(&vector, size_t)[i] == i, "item %zu changed", i);
}
END_TEST

struct value {
    uintptr_t address, stamp;
};

static struct address_map map = {.value_bytes = sizeof(struct value)};
static size_t stride; /* key k stands for address k * stride, so address zero is used too */
static size_t filter_calls;

static void set_value(size_t key, uintptr_t stamp)
{
    bool is_new;
    address_lock(key * stride);
    struct value *value = address_map_obtain(&map, key * stride, &is_new);
    expect(value != NULL && is_new == (model[key] == 0), "key %zu: wrongly new or old", key);
    expect(is_new || value->stamp == model[key], "key %zu: obtained another's value", key);
    *value = (struct value){key * stride, stamp};
    address_unlock(key * stride);
    model[key] = stamp;
}

static void remove_value(size_t key)
{
    address_lock(key * stride);
    expect(address_map_remove(&map, key * stride) == (model[key] != 0), "key %zu: removal", key);
    address_unlock(key * stride);
    model[key] = 0;
}

static void compare_map_with_model(void)
{
    for (size_t key = 0; key < KEYS; key++) {
        address_lock(key * stride);
        const struct value *value = address_map_find(&map, key * stride);
        expect((value ? value->stamp : 0) == model[key], "key %zu has the wrong value", key);
        expect(address_map_find(&map, key * stride + 1) == NULL, "an unaligned address is found");
        address_unlock(key * stride);
    }
    expect(address_map_count(&map) == model_count(), "the count is wrong");
}

static bool keep_odd_stamps(uintptr_t address, void *found, void *context)
{
    const struct value *value = found;
    expect(value->address == address && context == &map, "the filter got the wrong arguments");
    filter_calls++;
    return value->stamp % 2;
}

static void filter_at_random(void)
{
    size_t first = random_below(KEYS), end = first + random_below(KEYS - first), present = 0;
    struct range range = {first * stride, end * stride};
    enum { WHOLE, PART, REMOVAL } how = random_below(3);
    filter_calls = 0;
    if (how == WHOLE) {
        first = 0;
        end = KEYS;
        address_map_filter(&map, keep_odd_stamps, &map);
    } else if (how == PART) {
        address_map_filter_range(&map, range, keep_odd_stamps, &map);
    } else {
        address_map_remove_range(&map, range);
    }
    for (size_t key = first; key < end; key++) {
        present += model[key] != 0;
        if (how == REMOVAL || model[key] % 2 == 0)
            model[key] = 0;
    }
    expect(how == REMOVAL || filter_calls == present, "the filter saw %zu of %zu entries",
           filter_calls, present);
}

START_TEST(address_map_agrees_with_an_array)
{
    /* From every word of a few pages to one word in each of many. */
    static const size_t strides[SEEDS] = {8, 24, 520, 4096, 65544, (size_t)1 << 32};
    stride = strides[_i];
    seed_random(_i);
    for (size_t step = 1; step <= STEPS; step++) {
        if (should_add(step))
            set_value(random_below(KEYS), step);
        else
            remove_value(random_below(KEYS));
        if (step % 2000 == 0) {
            compare_map_with_model();
            filter_at_random();
            compare_map_with_model();
        }
    }
    address_map_remove_range(&map, (struct range){0, UINTPTR_MAX});
    for (size_t shard = 0; shard < ADDRESS_SHARDS; shard++)
        ck_assert_uint_eq(map.shards[shard].pages.count, map.shards[shard].recent != NULL);
}
END_TEST

START_TEST(holder_of_all_locks_may_use_an_address_map)
{
    stride = 4096;
    alloc_lock_acquire();
    address_lock_all();
    address_lock_all();
    address_unlock_all();
    set_value(1, 1);
    filter_at_random();
    address_unlock_all();
    alloc_lock_release();
    compare_map_with_model();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, table_agrees_with_an_array, 0, SEEDS);
    tcase_add_test(tests, table_that_cannot_grow_keeps_its_entries);
    tcase_add_test(tests, vector_keeps_its_items_in_order_and_seldom_grows);
    tcase_add_test(tests, vector_that_cannot_grow_keeps_its_items);
    tcase_add_loop_test(tests, address_map_agrees_with_an_array, 0, SEEDS);
    tcase_add_test(tests, holder_of_all_locks_may_use_an_address_map);
}
