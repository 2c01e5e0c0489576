#include "src/runtime/need.h"

#include "src/base/alloc_lock.h"
#include "src/heap/sweep.h"

/* A thread that makes no more allocations than this costs no caches. */
enum { LOCKED_ALLOCATIONS = 32 };

static struct cache *cache_for(const struct need *need)
{
    return &need->supply->caches[need->kind][need->size_class];
}

/* A cache takes more at a time the more it has used since the last collection: that spares the
 * lock, and leaves little idle in the caches of threads that stop allocating. */
static bool refill(struct need *need, enum pool_reach reach)
{
    struct cache *cache = cache_for(need);
    if (cache->cycle != (uint32_t)GC_gc_no)
        cache->taken_bytes = 0;
    cache->cycle = (uint32_t)GC_gc_no;
    size_t enough = cache->taken_bytes + min_size(cache->taken_bytes / 4, need->most);
    do {
        struct span *span = sweep_find_span(need->kind, need->size_class, reach);
        if (span == NULL)
            break;
        cache_add_span(cache, span);
        if (span->zeroed)
            need->fresh = span;
    } while (cache->taken_bytes < enough);
    return cache->spans != NULL;
}

static bool take_shared_cell(struct need *need, enum pool_reach reach)
{
    if (!supply_equip(need->supply, need->kind))
        return false;
    struct cache *cache = cache_for(need);
    while (cache->vacant == 0 && !cache_advance(need->supply, cache))
        if (!refill(need, reach))
            return false;
    need->object = cache_take_vacant(cache);
    supply_report(need->supply);
    return true;
}

static bool take_large(struct need *need, enum pool_reach reach)
{
    struct span *span = span_create_large(need->kind, need->bytes, need->alignment, reach);
    if (span == NULL)
        return false;
    need->object = (void *)span_start(span);
    byte_totals.allocated += need->bytes;
    return true;
}

struct supply *own_supply(struct thread *self, unsigned kind, bool eager)
{
    if (self == NULL || self->role != ROLE_MEMBER)
        return NULL;
    bool equipped = self->supply.caches[kind] != no_caches;
    if (!equipped && (eager || ++self->locked_allocations > LOCKED_ALLOCATIONS))
        WITH_ALLOC_LOCK(equipped = supply_equip(&self->supply, kind));
    return equipped ? &self->supply : NULL;
}

static struct need need_for_cells(struct supply *supply, unsigned kind, unsigned size_class)
{
    return (struct need){
        .meet = supply == &shared_supply ? take_shared_cell : refill,
        .bytes = size_classes.shapes[size_class].cell_bytes,
        .kind = kind,
        .size_class = size_class,
        .supply = supply,
    };
}

bool refill_cache(struct supply *supply, unsigned kind, unsigned size_class, need_provider *provide)
{
    struct need need = need_for_cells(supply, kind, size_class);
    return provide(&need);
}

void *obtain_cell(struct thread *self, unsigned kind, unsigned size_class, need_provider *provide)
{
    struct supply *supply = own_supply(self, kind, false);
    if (supply == NULL) {
        struct need need = need_for_cells(&shared_supply, kind, size_class);
        return provide(&need) ? need.object : NULL;
    }
    void *object;
    while (!(object = cache_take(supply, &supply->caches[kind][size_class])) &&
           refill_cache(supply, kind, size_class, provide))
        continue;
    return object;
}

void *obtain_large(size_t bytes, unsigned kind, size_t alignment, need_provider *provide)
{
    if (bytes > MAX_OBJECT_BYTES || alignment > MAX_OBJECT_BYTES)
        return NULL;
    struct need need = {
        .meet = take_large,
        .bytes = align_up(max_size(bytes, 1), GRANULE_BYTES),
        .alignment = alignment,
        .kind = kind,
        .size_class = LARGE_CLASS,
    };
    return provide(&need) ? need.object : NULL;
}
