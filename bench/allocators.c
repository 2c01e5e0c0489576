/* allocators.c - each way to allocate.  A step makes one short-lived object of `size` bytes. */
#include "bench/collector.h"

#include <gc/gc.h>
#include <gc/gc_inline.h>
#include <gc/gc_typed.h>

enum { ALIGNMENT = 64, ELEMENT_BYTES = 32 };

/* What an allocator keeps between calls.  It is on the stack, where the collector sees it. */
struct source {
    size_t bytes;
    GC_descr layout;
    void *batch;
    void *lists[GC_TINY_FREELISTS];
};

enum traits { DIRTY = 0, ZEROED = 1, FREED = 2 };

/* Inlined, so that each workload calls its allocator directly. */
static inline __attribute__((always_inline)) uint64_t
churn(const struct job *job, void *(*allocate)(struct source *), unsigned traits, GC_descr layout)
{
    struct source source = {.bytes = job->size, .layout = layout};
    uint64_t *window[MAX_WINDOW] = {0};
    uint64_t checksum = 0;
    size_t bytes = job->size, mask = window_length(bytes) - 1;
    require(bytes >= sizeof(uint64_t), "SIZE must be at least 8");
    for (size_t step = 0; step < job->count; step++) {
        uint64_t *old = window[step & mask], *object = allocated(allocate(&source));
        if (traits & ZEROED)
            require(object[bytes / sizeof *object - 1] == 0, "a new object is not zeroed");
        stamp(object, bytes, step);
        window[step & mask] = object;
        if (old)
            checksum = fold(checksum, *old);
        if (old && traits & FREED)
            GC_free(old);
    }
    return checksum;
}

/* The second word is the only pointer. */
static GC_descr new_layout(void)
{
    const GC_word bitmap = 2;
    return GC_make_descriptor(&bitmap, 2);
}

static void *take_aligned(struct source *source)
{
    void *object = GC_memalign(ALIGNMENT, source->bytes);
    require((uintptr_t)object % ALIGNMENT == 0, "an object is not aligned");
    return object;
}

static void *take_batched(struct source *source)
{
    void *object = source->batch ? source->batch : allocated(GC_malloc_many(source->bytes));
    source->batch = GC_NEXT(object);
    GC_NEXT(object) = NULL;
    return object;
}

static inline void *take_inline(struct source *source)
{
    void *object;
    GC_MALLOC_WORDS(object, source->bytes / sizeof(GC_word), source->lists);
    return object;
}

/* Defines a workload from an expression that allocates from `source`. */
#define CHURN(name, expression, traits, layout)                                                    \
    static inline void *allocate_##name(struct source *source)                                     \
    {                                                                                              \
        return expression;                                                                         \
    }                                                                                              \
    static uint64_t run_##name(const struct job *job)                                              \
    {                                                                                              \
        return churn(job, allocate_##name, traits, layout);                                        \
    }

CHURN(normal, GC_malloc(source->bytes), ZEROED, 0)
CHURN(atomic, GC_malloc_atomic(source->bytes), DIRTY, 0)
CHURN(off_page, GC_malloc_ignore_off_page(source->bytes), ZEROED, 0)
CHURN(free, GC_malloc(source->bytes), ZEROED | FREED, 0)
CHURN(uncollectable, GC_malloc_uncollectable(source->bytes), ZEROED | FREED, 0)
CHURN(typed, GC_malloc_explicitly_typed(source->bytes, source->layout), ZEROED, new_layout())
CHURN(typed_array,
      GC_calloc_explicitly_typed(source->bytes / ELEMENT_BYTES, ELEMENT_BYTES, source->layout),
      ZEROED, new_layout())
CHURN(aligned, take_aligned(source), ZEROED, 0)
CHURN(batched, take_batched(source), ZEROED, 0)
CHURN(inline, take_inline(source), ZEROED, 0)

static void abandon(void *object)
{
    (void)object;
}

static uint64_t run_realloc(const struct job *job)
{
    return grow_buffers(job, GC_realloc, abandon);
}

const struct workload allocator_workloads[] = {
    {"normal", run_normal},
    {"atomic", run_atomic},
    {"off-page", run_off_page},
    {"free", run_free},
    {"uncollectable", run_uncollectable},
    {"typed", run_typed},
    {"typed-array", run_typed_array},
    {"aligned", run_aligned},
    {"batched", run_batched},
    {"inline", run_inline},
    {"realloc", run_realloc},
    {NULL, NULL},
};
