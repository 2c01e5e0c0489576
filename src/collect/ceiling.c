#include "src/collect/ceiling.h"

#include "platform/process.h"
#include "src/heap/pool.h"

static size_t max_heap = SIZE_MAX, max_resident = SIZE_MAX, max_mapped = SIZE_MAX;
static size_t recheck_at_bytes = MIB;
static uint64_t checked_at;

size_t ceiling_hard(void)
{
    return min_size(max_heap, max_resident);
}

size_t ceiling_soft(void)
{
    return min_size(ceiling_hard(), max_mapped);
}

bool address_space_is_limited(void)
{
    return max_mapped != SIZE_MAX;
}

void ceiling_set_max_heap(size_t bytes)
{
    max_heap = bytes ? bytes : SIZE_MAX;
    pool_set_limit(ceiling_hard());
}

/* Part of the room is left for metadata and for the rest of the program. */
static size_t ceiling_from_room(size_t room)
{
    if (room == SIZE_MAX)
        return SIZE_MAX;
    size_t total = pool_footprint() + room;
    return excess(total, max_size(room / 8, total / 32) + 4 * MIB);
}

static void read_system_limits(void)
{
    size_t resident_room = os_resident_room(), address_room = os_address_room();
    size_t step = min_size(min_size(resident_room, address_room) / 4, 4 * pool_footprint());
    max_resident = ceiling_from_room(resident_room);
    max_mapped = ceiling_from_room(address_room);
    recheck_at_bytes = pool_footprint() + max_size(step, MIB);
    checked_at = os_now();
    pool_set_limit(ceiling_hard());
}

void ceiling_check(size_t request)
{
    if (pool_footprint() + request > min_size(recheck_at_bytes, max_resident))
        read_system_limits();
}

void ceiling_refresh_if_old(void)
{
    if (checked_at != 0 && os_now() - checked_at > SECOND) /* a tiny heap never looks */
        read_system_limits();
}
