#include "src/base/range_set.h"

#include <string.h>

/* The index of the first range that ends at or after the address. */
static size_t first_from(const struct vector *ranges, uintptr_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (VECTOR_ITEMS(ranges, struct range)[middle].high < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool range_set_add(struct range_set *set, struct range range)
{
    struct vector *ranges = &set->ranges;
    if (range.low >= range.high)
        return true;
    if (!vector_reserve(ranges, (ranges->count + 1) * sizeof range))
        return false;
    struct range *all = ranges->items;
    size_t first = first_from(ranges, range.low), end = first;
    for (; end < ranges->count && all[end].low <= range.high; end++)
        range =
            (struct range){min_size(range.low, all[end].low), max_size(range.high, all[end].high)};
    memmove(all + first + 1, all + end, (ranges->count - end) * sizeof range);
    all[first] = range;
    ranges->count += first + 1 - end;
    return true;
}

bool range_set_next_gap(const struct range_set *set, struct range *rest, struct range *gap)
{
    const struct range *all = set->ranges.items;
    size_t next = first_from(&set->ranges, rest->low), count = set->ranges.count;
    if (next < count && all[next].low <= rest->low)
        rest->low = all[next++].high;
    *gap =
        (struct range){rest->low, next < count ? min_size(all[next].low, rest->high) : rest->high};
    rest->low = max_size(rest->low, gap->high);
    return gap->low < gap->high;
}
