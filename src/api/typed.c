/* typed.c - objects whose layout the client describes.
 *
 * An object's last word holds its descriptor.  Long bitmaps and arrays are mark procedures of our
 * own; an array keeps its element's size and descriptor just before that word.
 */
#include "src/api/setting.h"
#include "src/base/vector.h"
#include "src/collect/allocate.h"
#include "src/mark/descriptor.h"

#include <gc/gc_typed.h>

enum { ELEMENTS_AT_A_TIME = 64 };

struct array_tail {
    size_t element_bytes;
    GC_descr element, whole;
};

/* Each long bitmap is a run of one-word descriptors, which ends with zero. */
static struct vector long_bitmaps; /* of GC_descr */
static unsigned long_bitmap_procedure, array_procedure;
static volatile unsigned typed_kind; /* its release store publishes the kind to acquire loads */

static struct GC_ms_entry *trace_long_bitmap(GC_word *object, struct GC_ms_entry *tracer,
                                             struct GC_ms_entry *limit, GC_word first)
{
    (void)limit;
    const GC_descr *part = VECTOR_ITEMS(&long_bitmaps, GC_descr) + first;
    for (; *part != 0; part++, object += BITMAP_WORDS)
        descriptor_trace((struct tracer *)tracer, (uintptr_t)object, *part);
    return tracer;
}

ALWAYS_INLINE void *tail_of(uintptr_t address, size_t tail_bytes)
{
    struct cell cell;
    return cell_find(address, &cell) ? (void *)(cell.start + cell_bytes(cell) - tail_bytes) : NULL;
}

static struct GC_ms_entry *trace_elements(GC_word *first, struct GC_ms_entry *top,
                                          struct GC_ms_entry *limit, GC_word count)
{
    (void)limit;
    struct tracer *tracer = (struct tracer *)top;
    uintptr_t start = (uintptr_t)first;
    const struct array_tail *tail = tail_of(start, sizeof *tail);
    /* Between incremental steps the array may have been freed, and its cell used again. */
    if ((uint8_t)tail->whole != GC_MAKE_PROC(array_procedure, 0))
        return top;
    count = min_size(count, excess((uintptr_t)tail, start) / max_size(tail->element_bytes, 1));
    /* Halves keep each step short, and let other markers take a share. */
    while (count > ELEMENTS_AT_A_TIME) {
        size_t upper = count / 2;
        count -= upper;
        tracer->defer(tracer, start + count * tail->element_bytes,
                      GC_MAKE_PROC(array_procedure, upper));
    }
    descriptor_trace_array(tracer, (struct range){start, start + count * tail->element_bytes},
                           tail->element_bytes, tail->element);
    return top;
}

NOINLINE static void set_up(void)
{
    struct kind kind = {.descriptor = (0 - WORD_BYTES) | GC_DS_PER_OBJECT,
                        .adds_size = true,
                        .ends_in_descriptor = true};
    alloc_lock_acquire();
    if (typed_kind == 0) {
        long_bitmap_procedure = mark_proc_add(trace_long_bitmap, false);
        array_procedure = mark_proc_add(trace_elements, false);
        AO_int_store_release(&typed_kind, kind_add(kind));
    }
    alloc_lock_release();
}

static GC_descr short_bitmap(const GC_word *bitmap, size_t first, size_t end)
{
    GC_descr descriptor = GC_DS_BITMAP;
    for (size_t i = 0; i < BITMAP_WORDS && first + i < end; i++)
        descriptor |= (GC_descr)GC_get_bit(bitmap, first + i) << (63 - i);
    return descriptor;
}

static GC_descr long_bitmap(const GC_word *bitmap, size_t bits)
{
    size_t first = long_bitmaps.count, parts = (bits + BITMAP_WORDS - 1) / BITMAP_WORDS;
    if (!vector_reserve(&long_bitmaps, (first + parts + 1) * sizeof(GC_descr)))
        return bits * WORD_BYTES; /* taking every word for a pointer loses nothing */
    GC_descr *all = long_bitmaps.items;
    for (size_t i = 0; i < parts; i++)
        all[long_bitmaps.count++] = short_bitmap(bitmap, i * BITMAP_WORDS, bits);
    all[long_bitmaps.count++] = 0;
    return GC_MAKE_PROC(long_bitmap_procedure, first);
}

GC_descr GC_make_descriptor(const GC_word *bitmap, size_t bits)
{
    while (bits > 0 && !GC_get_bit(bitmap, bits - 1))
        bits--;
    size_t leading = 0;
    while (leading < bits && GC_get_bit(bitmap, leading))
        leading++;
    if (leading == bits)
        return bits * WORD_BYTES;
    if (bits <= BITMAP_WORDS)
        return short_bitmap(bitmap, 0, bits);
    set_up();
    GC_descr descriptor;
    WITH_ALLOC_LOCK(descriptor = long_bitmap(bitmap, bits));
    return descriptor;
}

/* The tail serves as the padding too. */
ALWAYS_INLINE void *allocate_with_tail(size_t bytes, size_t tail_bytes)
{
    if (unlikely(AO_int_load_acquire(&typed_kind) == 0))
        set_up();
    return allocate(add_sizes(bytes, tail_bytes - size_classes.padding), typed_kind);
}

void *GC_malloc_explicitly_typed(size_t bytes, GC_descr layout)
{
    void *object = allocate_with_tail(bytes, sizeof layout);
    GC_descr *last_word = tail_of((uintptr_t)object, sizeof layout);
    if (last_word != NULL)
        *last_word = layout;
    return object;
}

DEFINE_ALIAS(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

void *GC_calloc_explicitly_typed(size_t count, size_t element_bytes, GC_descr layout)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, element_bytes, &bytes))
        return out_of_memory(SIZE_MAX);
    if (bytes == 0 || layout == 0)
        return GC_malloc_explicitly_typed(bytes, 0);
    if (layout == element_bytes || element_bytes % WORD_BYTES != 0)
        return GC_malloc_explicitly_typed(bytes, align_down(bytes, WORD_BYTES));

    void *object = allocate_with_tail(bytes, sizeof(struct array_tail));
    struct array_tail *tail = tail_of((uintptr_t)object, sizeof *tail);
    if (tail != NULL) {
        tail->element_bytes = element_bytes;
        tail->element = layout;
        AO_compiler_barrier(); /* a stop must not find the descriptor before what it reads */
        tail->whole = GC_MAKE_PROC(array_procedure, count);
    }
    return object;
}
