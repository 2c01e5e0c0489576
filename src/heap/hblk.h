/* hblk.h - find the HBLK header, and the cell, that an address belongs to.
 *
 * The heap is one address range of 16 KiB blocks.  A span is a run of blocks that holds cells of
 * one size and kind, or one large object.  Flat tables below the heap describe each block.
 *
 * Job:       answer for any word, pointer or not, in constant time and without reading the memory
 *            that the word points at.
 * Invariant: every block of a span has a header that leads to the span's state bytes, one for each
 *            cell; every other header's `states` is NULL.  Block 0 is never used, so the base
 *            address keeps nothing alive.
 * Locking:   writers hold the allocation lock.  Readers take none: tables are never unmapped, and
 *            the headers of a span do not change while it has a live object.  The exceptions are
 *            `annotated`, and a large object's headers as its owner publishes or resizes it.
 *            Accesses with no order of their own get it from that lock, from a stop, or from the
 *            way in which the program passed the object between threads.
 */
#ifndef HEAP_HBLK_H
#define HEAP_HBLK_H

#include "platform/compiler.h"
#include "src/base/list.h"

enum { HBLK_SHIFT = 14, HBLK_BYTES = 1 << HBLK_SHIFT, RECIPROCAL_SHIFT = 35, NOTE_BYTES = 8 };

#define MAX_BLOCKS ((size_t)1 << 30)
#define MAX_HEAP_BYTES (MAX_BLOCKS << HBLK_SHIFT)
#define MAX_OBJECT_BYTES (MAX_HEAP_BYTES / 2)

/* A cell is marked if it has the current colour.  A full collection swaps the colours, which
 * unmarks everything at once.  CELL_NEW is a constant so that a thread may be stopped, for any
 * number of collections, just before it stores it. */
enum cell_state { CELL_FREE, CELL_NEW, CELL_RED, CELL_BLUE };

/* What marking and freeing need: two to a cache line. */
struct hblk {
    uint8_t *states;
    uintptr_t descriptor; /* where the cells' pointers are; zero if they have none */
    uint32_t first_block; /* of the span */
    uint32_t reciprocal;  /* of cell_bytes; like it, zero for a large object */
    uint32_t cell_bytes;
    uint8_t kind;
    uint8_t size_class;
    uint8_t annotated; /* an object that starts here may have a finalizer, a sample or the like */
};

enum span_status {
    SPAN_RESTING, /* on no list, until a sweep finds room in it */
    SPAN_LISTED,  /* has free cells, and waits for a thread */
    SPAN_OWNED    /* one cache allocates from it */
};

/* The rest, kept at the index of the span's first block.  The pool uses it for free runs too. */
struct span {
    struct list_node node;
    size_t object_bytes;
    void *notes; /* NOTE_BYTES for each cell, or NULL */
    uint32_t blocks;
    uint16_t cells;
    uint16_t used;              /* as of the last sweep; all, once a cache has taken the span */
    uint16_t used_when_trimmed; /* zero if its free pages have not been given back */
    volatile unsigned char status;
    uint8_t free_tier; /* nonzero at both ends of a free run */
    bool zeroed;       /* every free cell holds zeros */
    bool has_old;      /* it has been through a collection, and so may hold marked cells */
    bool is_reserved;  /* may stay mostly untouched, and so gets ordinary pages */
    bool in_demand;    /* a cache has taken it since trimming last came by */
};

/* Sets of spans: a byte for each block, so that threads need no atomic update and memchr searches.
 */
enum span_set {
    SPANS_IN_USE,
    SPANS_UNCOLLECTABLE,
    SPANS_OPAQUE,      /* the client describes their objects */
    SPANS_YOUNG,       /* may hold CELL_NEW cells */
    SPANS_UNSWEPT,     /* an unmarked cell is dead, though not yet CELL_FREE */
    SPANS_FREED_IN,    /* cells were freed by hand since the last count */
    SPANS_TO_RESCAN,   /* a marked cell may have unmarked children */
    BLOCKS_POINTED_AT, /* free when last marked, and yet some word pointed there */
    SPAN_SET_COUNT
};

struct hblk_map {
    uintptr_t base;
    volatile AO_t extent; /* the bytes from the base that the tables cover */
    struct hblk *headers;
    struct span *spans;
    uint8_t *sets[SPAN_SET_COUNT];
    uint8_t colour;
    bool marking; /* perhaps in steps; until it is done, no span of cells is destroyed */
};

INTERNAL struct hblk_map heap;

/* Chooses the address range. */
bool hblk_init(void);
/* Makes the tables cover this many blocks. */
bool hblk_extend(size_t blocks);

static inline size_t heap_blocks(void)
{
    return AO_load(&heap.extent) >> HBLK_SHIFT;
}

static inline size_t span_index(const struct span *span)
{
    return (size_t)(span - heap.spans);
}

static inline uintptr_t span_start(const struct span *span)
{
    return heap.base + (span_index(span) << HBLK_SHIFT);
}

static inline size_t span_bytes(const struct span *span)
{
    return (size_t)span->blocks << HBLK_SHIFT;
}

static inline struct hblk *span_header(const struct span *span)
{
    return &heap.headers[span_index(span)];
}

static inline bool span_is_in(enum span_set set, const struct span *span)
{
    return AO_char_load_acquire(&heap.sets[set][span_index(span)]); /* pairs with span_put_in() */
}

/* A thread that sees the change also sees what was done to the span before it. */
static inline void span_put_in(enum span_set set, const struct span *span, bool member)
{
    AO_char_store_release(&heap.sets[set][span_index(span)], member);
}

/* The first member at or after the cursor, which then moves past it; NULL at the end. */
struct span *span_next_in(enum span_set set, size_t *cursor);

/* The body may release the span. */
#define FOR_EACH_SPAN(set, span_)                                                                  \
    for (size_t cursor_ = 0, once_ = 1; once_; once_ = 0)                                          \
        for (struct span * (span_); ((span_) = span_next_in(set, &cursor_));)

struct cell {
    const struct hblk *header;
    uint8_t *state;
    uintptr_t start;
};

/* Takes the map as an argument so that a hot loop can keep a copy in registers.  The cell may be
 * free; the padding after a span's last cell counts as one that always is. */
ALWAYS_INLINE bool cell_find_in(uintptr_t base, size_t extent, const struct hblk *headers,
                                uintptr_t address, struct cell *cell)
{
    /* Unsigned wraparound lets one comparison test both bounds. */
    size_t offset = address - base;
    if (offset >= extent)
        return false;
    const struct hblk *header = &headers[offset >> HBLK_SHIFT];
    if (unlikely(header->states == NULL))
        return false;
    size_t in_span = offset - ((size_t)header->first_block << HBLK_SHIFT);
    size_t slot = in_span * header->reciprocal >> RECIPROCAL_SHIFT;
    *cell =
        (struct cell){header, header->states + slot, address - in_span + slot * header->cell_bytes};
    return true;
}

ALWAYS_INLINE bool cell_find(uintptr_t address, struct cell *cell)
{
    /* Pairs with hblk_extend(), which maps the tables first. */
    return cell_find_in(heap.base, AO_load_acquire(&heap.extent), heap.headers, address, cell);
}

/* The object may be dead, and not yet swept. */
ALWAYS_INLINE bool cell_find_allocated(uintptr_t address, struct cell *cell)
{
    return cell_find(address, cell) && AO_char_load(cell->state) != CELL_FREE;
}

static inline struct cell span_cell(const struct span *span, size_t slot)
{
    const struct hblk *header = span_header(span);
    return (struct cell){header, header->states + slot,
                         span_start(span) + slot * header->cell_bytes};
}

/* Each bit stands for a cell from `start` on.  Clears the lowest run of them, which must exist. */
ALWAYS_INLINE struct range cells_take_run(uint64_t *cells, uintptr_t start, size_t cell_bytes)
{
    uint64_t after_run = *cells + (*cells & -*cells);
    size_t first = lowest_bit(*cells), end = after_run ? lowest_bit(after_run) : 64;
    *cells &= after_run;
    return (struct range){start + first * cell_bytes, start + end * cell_bytes};
}

static inline struct span *cell_span(struct cell cell)
{
    return &heap.spans[cell.header->first_block];
}

static inline size_t cell_bytes(struct cell cell)
{
    return cell.header->cell_bytes ? cell.header->cell_bytes : cell_span(cell)->object_bytes;
}

static inline bool cell_is_marked(struct cell cell)
{
    return AO_char_load(cell.state) == heap.colour;
}

static inline void cell_set_state(struct cell cell, uint8_t state)
{
    AO_char_store(cell.state, state);
}

/* The other bits of `annotated` are the sampler's. */
enum { HAS_ATTACHMENTS = 1 };

static inline uint8_t *annotations_at(uintptr_t address)
{
    return &heap.headers[(address - heap.base) >> HBLK_SHIFT].annotated;
}

/* Makes freeing the object take the slow path, which drops what is attached to it. */
static inline void cell_annotate(struct cell cell)
{
    uint8_t *annotated = annotations_at(cell.start);
    if (!(AO_char_load(annotated) & HAS_ATTACHMENTS))
        AO_char_or(annotated, HAS_ATTACHMENTS);
}

/* Whether it holds an object that no collection has found dead.  Without the allocation lock, a
 * collection in the middle of the call can make it say no by mistake, but never yes. */
ALWAYS_INLINE bool cell_is_live(struct cell cell)
{
    /* Pairs with sweep_span(), so a swept span shows its swept states. */
    bool unswept = AO_char_load_acquire(&heap.sets[SPANS_UNSWEPT][cell.header->first_block]);
    uint8_t state = AO_char_load(cell.state);
    return unlikely(unswept) ? state == heap.colour : state != CELL_FREE;
}

/* Whether the address is in the heap's range, and so in an object or in free space. */
static inline bool heap_covers(uintptr_t address)
{
    return address - heap.base < AO_load(&heap.extent);
}

/* After marking.  What is outside the heap never dies. */
static inline bool address_survives(uintptr_t address)
{
    struct cell cell;
    return cell_find(address, &cell) ? cell_is_marked(cell) : !heap_covers(address);
}

#endif
