#include "src/preload/survey.h"

#include "platform/memory.h"
#include "src/heap/pool.h"
#include "src/mark/team.h"
#include "src/preload/blocks.h"
#include "src/runtime/thread.h"

/* Copies overlap, so that no pointer is cut in two. */
enum { COPY_BYTES = 64 << 10, OVERLAP_BYTES = 16 };

struct reading {
    memory_reader *read;
    void *context;
    const struct os_mapping *mapping;
};

struct range_set protected_heap;

static struct vector mappings; /* of struct os_mapping */
static struct range_set left_out;
static _Alignas(CACHE_LINE_BYTES) char copy[COPY_BYTES];
static const char *doubt;
static size_t root_bytes;
static memory_reader *kernel_word_reader;

static void raise_doubt(const char *reason)
{
    doubt = doubt ? doubt : reason;
}

void survey_leave_out(struct range range)
{
    if (!range_set_add(&left_out, range))
        raise_doubt("there is no memory for the scan");
}

static struct range heap_range(void)
{
    return (struct range){heap.base, heap.base + AO_load(&heap.extent)};
}

static bool add_mapping(const struct os_mapping *mapping)
{
    if (heap_covers(mapping->range.low) && heap_covers(mapping->range.high - 1))
        return mapping->readable || range_set_add(&protected_heap, mapping->range);
    if (!vector_reserve(&mappings, (mappings.count + 1) * sizeof *mapping))
        return false;
    VECTOR_ITEMS(&mappings, struct os_mapping)[mappings.count++] = *mapping;
    return true;
}

static void leave_out_caches(const struct supply *supply)
{
    uintptr_t caches = (uintptr_t)supply->caches[KIND_BLOCK];
    survey_leave_out((struct range){caches, caches + sizeof no_caches});
}

static void leave_out_vector(const struct vector *vector)
{
    uintptr_t items = (uintptr_t)vector->items;
    survey_leave_out((struct range){items, items + vector->capacity_bytes});
}

static void leave_out_mark_stack(struct marker *marker)
{
    survey_leave_out(
        (struct range){(uintptr_t)marker->bottom, (uintptr_t)(marker->bottom + marker->capacity)});
}

void survey_begin(void)
{
    doubt = pool_usage.has_holes ? "the heap's range holds other mappings" : NULL;
    root_bytes = 0;
    os_survey_begin();
    raise_doubt(os_list_mappings(add_mapping));
    survey_leave_out(heap_range());
    survey_leave_out((struct range){(uintptr_t)copy, (uintptr_t)copy + sizeof copy});
    leave_out_vector(&protected_heap.ranges);
    team_for_each_marker(leave_out_mark_stack);
    leave_out_caches(&shared_supply);
    FOR_EACH_THREAD (thread)
        leave_out_caches(&thread->supply);
}

const char *survey_end(void)
{
    os_survey_end();
    mappings.count = left_out.ranges.count = protected_heap.ranges.count = 0;
    return doubt;
}

const char *survey_doubt(void)
{
    return doubt;
}

size_t survey_root_bytes(void)
{
    return root_bytes;
}

static void read_run(struct range run, void *context)
{
    const struct reading *reading = context;
    for (uintptr_t at = run.low; at < run.high && doubt == NULL;) {
        size_t wanted = min_size(run.high - at, COPY_BYTES);
        size_t got = os_read_memory(copy, at, wanted), padded_bytes = align_up(got, 16);
        memset(copy + got, 0, padded_bytes - got);
        reading->read((struct range){(uintptr_t)copy, (uintptr_t)copy + padded_bytes}, at,
                      reading->context);
        root_bytes += heap_covers(at) ? 0 : got;
        if (got == wanted) {
            at += at + got < run.high ? got - OVERLAP_BYTES : got;
            continue;
        }
        /* Pages past the end of a file, and guard pages, hold nothing. */
        if (!reading->mapping->readable && !reading->mapping->on_disk &&
            !os_reads_protected_pages())
            raise_doubt("protected pages cannot be read");
        at = align_up(at + got + 1, os_page_bytes());
    }
}

static void read_kernel_word(uintptr_t word)
{
    uintptr_t words[2] = {word, 0};
    kernel_word_reader((struct range){(uintptr_t)words, (uintptr_t)(words + 2)}, 0, NULL);
}

void survey_roots(memory_reader *read)
{
    kernel_word_reader = read;
    raise_doubt(os_visit_kernel_words(read_kernel_word));
    /* A thread may run on a stack that came from malloc. */
    FOR_EACH_THREAD (thread)
        read_kernel_word(thread->os.sp);
    VECTOR_FOR_EACH (&mappings, struct os_mapping, mapping) {
        struct os_mapping part = *mapping;
        for (struct range rest = mapping->range; range_set_next_gap(&left_out, &rest, &part.range);)
            os_visit_written(&part, read_run, &(struct reading){read, NULL, mapping});
    }
}

void survey_heap_part(struct range range, memory_reader *read, void *context)
{
    struct os_mapping part = {.range = range, .readable = protected_heap.ranges.count == 0};
    os_visit_written(&part, read_run, &(struct reading){read, context, &part});
}
