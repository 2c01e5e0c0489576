#include "src/base/table.h"

#include "src/base/meta.h"

static size_t home_of(const struct table *table, uintptr_t key)
{
    return key * GOLDEN_MULTIPLIER >> (64 - highest_bit(table->capacity));
}

/* The slot that holds the key, or the empty one where it belongs. */
static struct table_slot *slot_for(const struct table *table, uintptr_t key)
{
    size_t index = home_of(table, key);
    while (table->slots[index].key != key && table->slots[index].key != 0)
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

void *table_find(const struct table *table, uintptr_t key)
{
    return table->count ? slot_for(table, key)->value : NULL;
}

static bool grow(struct table *table)
{
    struct table grown = {.capacity = max_size(2 * table->capacity, 8), .count = table->count};
    grown.slots = meta_alloc(grown.capacity * sizeof *grown.slots);
    if (grown.slots == NULL)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].key != 0)
            *slot_for(&grown, table->slots[i].key) = table->slots[i];
    meta_free(table->slots, table->capacity * sizeof *table->slots);
    *table = grown;
    return true;
}

bool table_make_room(struct table *table)
{
    return table->count < table->capacity / 4 * 3 || grow(table);
}

bool table_add(struct table *table, uintptr_t key, void *value)
{
    if (!table_make_room(table))
        return false;
    *slot_for(table, key) = (struct table_slot){key, value};
    table->count++;
    return true;
}

void table_remove(struct table *table, uintptr_t key)
{
    if (table_find(table, key) == NULL)
        return;
    size_t mask = table->capacity - 1, hole = (size_t)(slot_for(table, key) - table->slots);
    /* Move back each later entry whose search would now stop at the hole. */
    for (size_t at = (hole + 1) & mask; table->slots[at].key != 0; at = (at + 1) & mask) {
        size_t distance_from_home = (at - home_of(table, table->slots[at].key)) & mask;
        if (distance_from_home >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = (struct table_slot){0};
    table->count--;
}
