#include "src/heap/spans.h"

#include "src/base/meta.h"
#include "src/heap/kind.h"
#include "src/heap/size_class.h"

enum { DENSITIES = 4 };

struct occupancy occupancy;

/* Spans with room, from the densest to the sparsest.  A kind's lists come with its first span. */
static struct list_node *(*listed[MAX_KINDS])[DENSITIES];

static bool sparing_dense;

static void set_used(struct span *span, size_t used)
{
    unsigned kind = span_header(span)->kind;
    size_t change = (used - span->used) * span->object_bytes; /* may wrap */
    *(kinds[kind].cleared ? &occupancy.with_pointers : &occupancy.pointer_free) += change;
    occupancy.opaque += kind_is_opaque(kind) ? change : 0;
    span->used = (uint16_t)used;
}

/* The padding after the last cell needs a state too.  Whole cache lines keep threads apart. */
static size_t states_bytes(const struct span *span)
{
    bool padded_out = span->cells * span->object_bytes < span_bytes(span);
    return align_up((size_t)span->cells + padded_out, CACHE_LINE_BYTES);
}

static void write_headers(const struct span *span, size_t from_block, struct hblk header)
{
    struct hblk *headers = span_header(span);
    for (size_t i = from_block; i < span->blocks; i++)
        headers[i] = header;
}

static void set_in_use(const struct span *span, unsigned kind, bool in_use)
{
    span_put_in(SPANS_IN_USE, span, in_use);
    if (kind_is_uncollectable(kind))
        span_put_in(SPANS_UNCOLLECTABLE, span, in_use);
    if (kind_is_opaque(kind))
        span_put_in(SPANS_OPAQUE, span, in_use);
    span_put_in(SPANS_YOUNG, span, in_use);
}

static struct span *set_up(struct span *span, size_t cells, size_t object_bytes, struct hblk header)
{
    if (span == NULL)
        return NULL;
    span->cells = (uint16_t)cells;
    span->object_bytes = object_bytes;
    header.first_block = (uint32_t)span_index(span);
    header.states = meta_alloc(states_bytes(span));
    if (header.states == NULL) {
        pool_give(span);
        return NULL;
    }
    write_headers(span, 0, header);
    set_in_use(span, header.kind, true);
    return span;
}

struct span *span_create(unsigned kind, unsigned size_class, enum pool_reach reach)
{
    if (listed[kind] == NULL && !(listed[kind] = meta_alloc(CLASS_COUNT * sizeof *listed[kind])))
        return NULL;
    struct size_class shape = size_classes.shapes[size_class];
    struct hblk header = {
        .descriptor = kind_descriptor(kind, shape.cell_bytes),
        .reciprocal = (uint32_t)(((uint64_t)1 << RECIPROCAL_SHIFT) / shape.cell_bytes + 1),
        .cell_bytes = shape.cell_bytes,
        .kind = (uint8_t)kind,
        .size_class = (uint8_t)size_class,
    };
    return set_up(pool_take(shape.blocks, 1, reach), shape.cells, shape.cell_bytes, header);
}

static size_t blocks_for(size_t bytes)
{
    return align_up(bytes, HBLK_BYTES) >> HBLK_SHIFT;
}

struct span *span_create_large(unsigned kind, size_t bytes, size_t alignment, enum pool_reach reach)
{
    struct span *run = pool_take(blocks_for(bytes), blocks_for(alignment), reach);
    struct span *span = set_up(run, 1, bytes, (struct hblk){.kind = (uint8_t)kind});
    if (span != NULL) {
        set_used(span, 1);
        cell_set_state(span_cell(span, 0), CELL_NEW);
    }
    return span;
}

bool span_fit_large(struct span *span, size_t bytes, enum pool_reach reach)
{
    size_t old_blocks = span->blocks;
    span->zeroed = false;
    if (blocks_for(bytes) > old_blocks && !pool_extend(span, blocks_for(bytes), reach))
        return false;
    write_headers(span, old_blocks, *span_header(span));
    set_used(span, 0);
    span->object_bytes = bytes;
    set_used(span, 1);
    return true;
}

void span_shorten_large(struct span *span, size_t bytes)
{
    size_t blocks = blocks_for(bytes);
    if (blocks < span->blocks) {
        write_headers(span, blocks, (struct hblk){0});
        span[blocks] = (struct span){.blocks = (uint32_t)(span->blocks - blocks)};
        span->blocks = (uint32_t)blocks;
        pool_give(span + blocks);
    }
    span_fit_large(span, bytes, POOL_RESIDENT_ONLY);
}

bool span_add_notes(struct span *span)
{
    if (span->notes == NULL && !(span->notes = meta_alloc((size_t)span->cells * NOTE_BYTES)))
        return false;
    for (size_t i = 0; i < span->blocks; i++) /* pairs with a reader of the flag, for the notes */
        AO_char_store_release(&span_header(span)[i].annotated, true);
    return true;
}

void span_publish_large(struct span *span)
{
    struct hblk *headers = span_header(span);
    uintptr_t descriptor = kind_descriptor(headers->kind, span->object_bytes);
    AO_compiler_barrier(); /* a stop must not find the descriptor before the zeros */
    for (size_t i = 0; descriptor != 0 && i < span->blocks; i++)
        headers[i].descriptor = descriptor;
}

static size_t density_rank(const struct span *span)
{
    return (size_t)(span->cells - span->used) * DENSITIES / span->cells;
}

static size_t room_if_dense(const struct span *span)
{
    bool dense = kinds[span_header(span)->kind].cleared && density_rank(span) < DENSITIES / 2;
    return dense ? (size_t)(span->cells - span->used) * span->object_bytes : 0;
}

static void unlist(struct span *span)
{
    if (AO_char_load(&span->status) == SPAN_LISTED) {
        list_remove(&span->node);
        occupancy.room_in_dense_spans -= room_if_dense(span);
    }
    AO_char_store(&span->status, SPAN_RESTING);
}

void span_destroy(struct span *span)
{
    struct hblk header = *span_header(span);
    unlist(span);
    set_used(span, 0);
    set_in_use(span, header.kind, false);
    span_put_in(SPANS_UNSWEPT, span, false);
    write_headers(span, 0, (struct hblk){0});
    meta_free(span->notes, (size_t)span->cells * NOTE_BYTES);
    meta_free(header.states, states_bytes(span));
    pool_give(span);
}

void spans_spare_dense(bool spare)
{
    sparing_dense = spare;
}

struct span *span_densest(unsigned kind, unsigned size_class)
{
    size_t density = sparing_dense && kinds[kind].cleared ? DENSITIES / 2 : 0;
    for (; listed[kind] != NULL && density < DENSITIES; density++)
        if (listed[kind][size_class][density] != NULL)
            return (struct span *)listed[kind][size_class][density];
    return NULL;
}

void span_own(struct span *span)
{
    unlist(span);
    set_used(span, span->cells);
    span->used_when_trimmed = 0;
    span->in_demand = true;
    span_put_in(SPANS_YOUNG, span, true);
    AO_char_store(&span->status, SPAN_OWNED);
}

void span_file(struct span *span, size_t used)
{
    if (used == 0) {
        span_destroy(span);
        return;
    }
    unlist(span);
    span->zeroed = false;
    set_used(span, used);
    size_t room = span->cells - used;
    if (room * 32 < span->cells)
        return; /* not worth a visit */
    const struct hblk *header = span_header(span);
    list_push(&listed[header->kind][header->size_class][density_rank(span)], &span->node);
    occupancy.room_in_dense_spans += room_if_dense(span);
    AO_char_store(&span->status, SPAN_LISTED);
}
