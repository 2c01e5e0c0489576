#include "src/record/sampler.h"

#include "src/base/address_map.h"
#include "src/record/call_stacks.h"
#include "src/record/recorder.h"
#include "src/runtime/thread.h"

/* A program that has allocated little is sampled more closely. */
enum { LEAST_INTERVAL = 16 << 10, MOST_INTERVAL = 256 << 10, SAMPLES_FOR_EACH_DOUBLING = 256 };

struct sample {
    size_t weight; /* in bytes; zero for an object that stands only for itself */
    unsigned stack;
};

static struct address_map samples = {.value_bytes = sizeof(struct sample), .uncounted = true};

/* The gaps vary, so that they do not fall into step with the program. */
static void draw_gap(struct sampling *sampling)
{
    bool is_first = sampling->interval == 0;
    size_t interval = AO_load((volatile AO_t *)&byte_totals.allocated) / SAMPLES_FOR_EACH_DOUBLING;
    interval = min_size(max_size(interval, LEAST_INTERVAL), MOST_INTERVAL);
    if (is_first)
        sampling->random = (uint64_t)this_thread->os.tid * GOLDEN_MULTIPLIER;
    sampling->random = sampling->random * 6364136223846793005 + 1442695040888963407;
    sampling->interval = recorder_unwinding() == UNWIND_ALWAYS ? 1 : interval;
    sampling->gap =
        (is_first ? 0 : sampling->interval / 2) + (sampling->random >> 32) % sampling->interval;
}

static bool flag_sample(uintptr_t object, void *sample, void *unused)
{
    (void)sample, (void)unused;
    if (!(AO_char_load(annotations_at(object)) & sample_bit(object)))
        AO_char_or(annotations_at(object), sample_bit(object));
    return true;
}

static void unflag_block(uintptr_t object)
{
    AO_char_and(annotations_at(object), HAS_ATTACHMENTS);
}

static void keep_sample(struct cell cell, size_t weight, struct os_caller caller)
{
    bool is_new, in_full = recorder_unwinding() == UNWIND_ALWAYS;
    unsigned stack = in_full ? call_stack_unwind(caller) : call_stack_find(caller, true);
    address_lock(cell.start);
    flag_sample(cell.start, NULL, NULL);
    struct sample *sample = address_map_obtain(&samples, cell.start, &is_new);
    if (sample != NULL)
        *sample = (struct sample){weight, stack};
    address_unlock(cell.start);
}

static void count_object(struct sampling *sampling, struct cell cell, struct os_caller caller)
{
    size_t bytes = cell_bytes(cell), weight = 0;
    if (bytes >= sampling->interval) {
        keep_sample(cell, 0, caller);
        return;
    }
    while (bytes > sampling->gap) {
        bytes -= sampling->gap;
        weight += sampling->interval;
        draw_gap(sampling);
    }
    sampling->gap -= bytes;
    if (weight > 0)
        keep_sample(cell, weight, caller);
}

/* Returns whether the next sample falls in the window, which then ends just before it. */
static bool count_window(struct thread *self, struct cache *cache)
{
    size_t bytes = count_bits(cache->vacant) * cache->cell_bytes;
    if (bytes <= self->sampling.gap) {
        self->sampling.gap -= bytes;
        return false;
    }
    cache_shorten_window(&self->supply, cache, self->sampling.gap / cache->cell_bytes);
    draw_gap(&self->sampling);
    return true;
}

/* NULL if the thread has no record. */
static struct sampling *own_sampling(void)
{
    if (this_thread == &absent_thread)
        return NULL;
    if (unlikely(this_thread->sampling.interval == 0))
        draw_gap(&this_thread->sampling);
    return &this_thread->sampling;
}

void sampler_note_object(void *object, bool opened_window, struct os_caller caller)
{
    struct sampling *sampling = own_sampling();
    struct cell cell;
    if (sampling == NULL || !cell_find((uintptr_t)object, &cell))
        return;
    unsigned kind = cell.header->kind, size_class = cell.header->size_class;
    uint32_t *due = &sampling->due_kinds[size_class], bit = (uint32_t)1 << kind;
    if (*due & bit && cell_bytes(cell) < sampling->interval)
        keep_sample(cell, sampling->interval, caller);
    else
        count_object(sampling, cell, caller);
    *due &= ~bit;
    if (opened_window && count_window(this_thread, &this_thread->supply.caches[kind][size_class]))
        *due |= bit;
}

void sampler_note_batch(void *list, struct os_caller caller)
{
    struct sampling *sampling = own_sampling();
    struct cell cell;
    if (sampling == NULL || !cell_find((uintptr_t)list, &cell))
        return;
    for (size_t bytes = cell_bytes(cell); list != NULL; list = *(void **)list) {
        if (likely(bytes <= sampling->gap))
            sampling->gap -= bytes;
        else if (cell_find((uintptr_t)list, &cell))
            count_object(sampling, cell, caller);
    }
}

void sampler_forget(uintptr_t object)
{
    address_lock(object);
    bool was_sampled = address_map_remove(&samples, object);
    address_unlock(object);
    if (!was_sampled)
        return;
    uintptr_t block = align_down(object, HBLK_BYTES);
    unflag_block(block);
    address_map_filter_range(&samples, (struct range){block, block + HBLK_BYTES}, flag_sample,
                             NULL);
}

static bool survives(uintptr_t object, void *sample, void *unused)
{
    (void)sample;
    (void)unused;
    if (address_survives(object))
        return true;
    unflag_block(object);
    return false;
}

void sampler_drop_dead(void)
{
    address_map_filter(&samples, survives, NULL);
    address_map_filter(&samples, flag_sample, NULL);
}

static bool count_if_marked(uintptr_t object, void *value, void *unused)
{
    (void)unused;
    const struct sample *sample = value;
    struct cell cell;
    if (cell_find(object, &cell) && cell_is_marked(cell)) {
        size_t bytes = cell_bytes(cell), weight = sample->weight ? sample->weight : bytes;
        snapshot_count_live(sample->stack,
                            (struct tally){weight, max_size((weight + bytes / 2) / bytes, 1)});
    }
    return true;
}

void sampler_count_live(void)
{
    address_map_filter(&samples, count_if_marked, NULL);
}

struct provenance sampler_provenance_of(struct cell cell)
{
    const struct sample *sample =
        may_be_sampled(cell) ? address_map_find(&samples, cell.start) : NULL;
    return (struct provenance){sample ? sample->stack : 0, cell_bytes(cell)};
}
