#include "src/mark/marker.h"

#include "platform/memory.h"
#include "src/heap/kind.h"
#include "src/heap/size_class.h"

enum {
    INITIAL_ENTRIES = 4 * SLICE_WORDS,
    PIECE_BYTES = 1024,         /* a longer range is scanned in pieces */
    SHAREABLE_BYTES = 32 << 10, /* a longer one is worth splitting between markers */
    SHAREABLE_DEPTH = 4,
    LONG_RANGE_BYTES = 256,
    PREFETCH_DISTANCE = 32,
    PREFETCHED_BYTES = 512,
    DESCRIBED_COST_WORDS = 8,
};

/* The marker's state while it scans.  A store to a state byte may alias anything, so only a local
 * copy stays in registers. */
struct scan {
    struct marker *marker;
    struct mark_entry *top, *limit;
    uintptr_t base;
    size_t extent;
    const struct hblk *headers;
    uint8_t colour;
    bool checks_displacements;
};

static size_t cap = SIZE_MAX;

NOINLINE static void overflow(struct marker *marker, uintptr_t object)
{
    struct cell cell;
    if (cell_find(object, &cell))
        span_put_in(SPANS_TO_RESCAN, cell_span(cell), true);
    marker->overflowed = true;
}

NOINLINE static void note_stray_pointer(uintptr_t word)
{
    AO_char_store(&heap.sets[BLOCKS_POINTED_AT][(word - heap.base) >> HBLK_SHIFT], true);
}

void marker_push(struct marker *marker, struct mark_entry entry)
{
    if (marker_room(marker) == 0)
        marker_grow(marker);
    if (marker_room(marker) == 0)
        overflow(marker, entry.start);
    else
        *marker->top++ = entry;
}

ALWAYS_INLINE struct scan begin_scan(struct marker *marker, bool checks_displacements)
{
    return (struct scan){
        .marker = marker,
        .top = marker->top,
        .limit = marker->limit,
        .base = heap.base,
        .extent = AO_load(&heap.extent),
        .headers = heap.headers,
        .colour = heap.colour,
        .checks_displacements = checks_displacements,
    };
}

/* Most words point at a cell's first granule.  While the CPU predicts that, it can follow a chain
 * of objects without waiting for each lookup. */
ALWAYS_INLINE uintptr_t predicted_start(uintptr_t word, struct cell cell)
{
    uintptr_t guess = align_down(word, GRANULE_BYTES), start = guess;
    HOLD_IN_REGISTER(start);
    if (unlikely(guess != cell.start)) {
        start = cell.start;
        HOLD_IN_REGISTER(start);
    }
    return start;
}

/* Runs once for each scanned word. */
ALWAYS_INLINE void mark_candidate(struct scan *scan, uintptr_t word)
{
    struct cell cell;
    if (!cell_find_in(scan->base, scan->extent, scan->headers, word, &cell)) {
        if (unlikely(word - scan->base < scan->extent))
            note_stray_pointer(word);
        return;
    }
    /* Free cells and padding refuse the mark, so they retain nothing. */
    uint8_t state = AO_char_load(cell.state);
    if (state == scan->colour || unlikely(state == CELL_FREE))
        return;
    if (scan->checks_displacements && unlikely(!displacement_is_valid(word - cell.start)))
        return;

    uintptr_t descriptor = cell.header->descriptor;
    AO_char_store(cell.state, scan->colour); /* unordered: two markers may both scan the cell */
    if (descriptor == 0)
        return;
    if (unlikely(scan->top == scan->limit))
        overflow(scan->marker, cell.start);
    else
        *scan->top++ = (struct mark_entry){predicted_start(word, cell), descriptor};
}

ALWAYS_INLINE void scan_words(struct scan *scan, uintptr_t start, size_t bytes)
{
    const any_word *word = (const any_word *)start, *end = word + bytes / WORD_BYTES;
    /* Long ranges are often mostly text, numbers or zeros. */
    while (unlikely(bytes >= LONG_RANGE_BYTES) && end - word >= 8) {
        const any_word *next = word + 8;
        if (cpu_any_word_in_range(word, scan->base, scan->extent))
            for (; word < next; word++)
                mark_candidate(scan, *word);
        word = next;
    }
    for (; word < end; word++)
        mark_candidate(scan, *word);
}

/* Overflow costs a rescan, so make room for a slice's worth of pushes while that is easy. */
static void prepare_slice(struct marker *marker)
{
    marker->deepest = max_size(marker->deepest, marker_depth(marker));
    if (marker_room(marker) < SLICE_WORDS)
        marker_grow(marker);
}

void marker_scan(struct marker *marker, struct range range, enum pointer_rule rule)
{
    for (uintptr_t at = range.low; at < range.high; at += SLICE_WORDS * WORD_BYTES) {
        prepare_slice(marker);
        struct scan scan = begin_scan(marker, rule_checks_displacements(rule));
        scan_words(&scan, at, min_size(range.high - at, SLICE_WORDS * WORD_BYTES));
        marker->top = scan.top;
    }
}

static void visit_for_procedure(struct tracer *tracer, uintptr_t word)
{
    struct marker *marker = (struct marker *)tracer;
    if (unlikely(marker_room(marker) == 0))
        marker_grow(marker);
    struct scan scan = begin_scan(marker, rule_checks_displacements(AS_IN_HEAP));
    mark_candidate(&scan, word);
    marker->top = scan.top;
}

static void defer_for_procedure(struct tracer *tracer, uintptr_t start, uintptr_t descriptor)
{
    struct marker *marker = (struct marker *)tracer;
    /* Never dropped: the object may be an unmarked one that waits for finalization. */
    if (marker_room(marker) > 0)
        marker_push(marker, (struct mark_entry){start, descriptor});
    else
        descriptor_trace(tracer, start, descriptor);
}

NOINLINE static void scan_described(struct marker *marker, struct mark_entry entry)
{
    struct cell cell;
    /* The program may have freed it since an earlier incremental step pushed it. */
    if (!cell_find_allocated(entry.start, &cell))
        return;
    entry.descriptor = descriptor_resolve(entry.start, entry.descriptor);
    if (descriptor_is_length(entry.descriptor) && entry.descriptor > PIECE_BYTES)
        marker_push(marker, entry);
    else
        descriptor_trace(&marker->tracer, entry.start, entry.descriptor);
}

/* Takes the top entry, or its first piece, and charges the budget for it. */
ALWAYS_INLINE struct mark_entry pop_piece(struct scan *scan, intptr_t *budget_bytes, size_t piece)
{
    struct mark_entry entry = *--scan->top;
    if (unlikely(!descriptor_is_length(entry.descriptor))) {
        *budget_bytes -= DESCRIBED_COST_WORDS * (intptr_t)WORD_BYTES;
        return entry;
    }
    if (unlikely(entry.descriptor > piece)) {
        *scan->top++ = (struct mark_entry){entry.start + piece, entry.descriptor - piece};
        entry.descriptor = piece;
    }
    *budget_bytes -= (intptr_t)entry.descriptor;
    return entry;
}

/* The second line holds the rest of a small object, or else a likely next one. */
ALWAYS_INLINE void prefetch_entry(struct mark_entry entry)
{
    __builtin_prefetch((const void *)entry.start);
    __builtin_prefetch((const void *)(entry.start + CACHE_LINE_BYTES));
    if (likely(entry.descriptor <= 2 * CACHE_LINE_BYTES) || !descriptor_is_length(entry.descriptor))
        return;
    for (size_t at = 2 * CACHE_LINE_BYTES; at < min_size(entry.descriptor, PREFETCHED_BYTES);
         at += 2 * CACHE_LINE_BYTES) {
        __builtin_prefetch((const void *)(entry.start + at));
        __builtin_prefetch((const void *)(entry.start + at + CACHE_LINE_BYTES));
    }
}

/* Entries wait in a short queue between the stack and the scan, while their memory arrives. */
ALWAYS_INLINE size_t work(struct marker *marker, size_t budget, bool checks_displacements)
{
    struct scan scan = begin_scan(marker, checks_displacements);
    struct mark_entry queue[PREFETCH_DISTANCE];
    size_t queued = 0, scanned = 0, piece = min_size(budget * WORD_BYTES, PIECE_BYTES);
    intptr_t budget_bytes = (intptr_t)(budget * WORD_BYTES);
    for (;;) {
        while (queued - scanned < PREFETCH_DISTANCE && scan.top > marker->bottom &&
               budget_bytes > 0) {
            struct mark_entry entry = pop_piece(&scan, &budget_bytes, piece);
            prefetch_entry(entry);
            queue[queued++ % PREFETCH_DISTANCE] = entry;
        }
        if (scanned == queued)
            break;
        struct mark_entry entry = queue[scanned++ % PREFETCH_DISTANCE];
        if (likely(descriptor_is_length(entry.descriptor))) {
            scan_words(&scan, entry.start, entry.descriptor);
        } else {
            marker->top = scan.top;
            scan_described(marker, entry);
            scan.top = marker->top;
            scan.limit = marker->limit;
        }
    }
    marker->top = scan.top;
    return budget - (size_t)(budget_bytes / (intptr_t)WORD_BYTES);
}

size_t marker_work(struct marker *marker, size_t budget)
{
    prepare_slice(marker);
    budget = min_size(budget, SLICE_WORDS);
    return rule_checks_displacements(AS_IN_HEAP) ? work(marker, budget, true)
                                                 : work(marker, budget, false);
}

static bool is_shareable_range(struct mark_entry entry)
{
    return descriptor_is_length(entry.descriptor) && entry.descriptor > SHAREABLE_BYTES;
}

size_t marker_give_away(struct marker *marker, struct mark_entry *entries, size_t most)
{
    size_t depth = marker_depth(marker);
    if (depth == 0 || (depth < SHAREABLE_DEPTH && !is_shareable_range(*marker->bottom)))
        return 0;
    size_t count = min_size(max_size(depth / 2, 1), most);
    for (size_t i = 0; i < count; i++) {
        struct mark_entry *entry = &marker->bottom[i];
        entries[i] = *entry;
        if (is_shareable_range(*entry)) {
            entry->descriptor = align_down(entry->descriptor / 2, CACHE_LINE_BYTES);
            entries[i].start += entry->descriptor;
            entries[i].descriptor -= entry->descriptor;
        } else {
            *entry = *--marker->top;
        }
    }
    return count;
}

static void resize(struct marker *marker, size_t capacity)
{
    size_t depth = marker_depth(marker), entry_bytes = sizeof *marker->bottom;
    struct mark_entry *bottom =
        os_remap(marker->bottom, marker->capacity * entry_bytes, capacity * entry_bytes);
    if (bottom == NULL)
        return;
    marker->capacity = capacity;
    marker->bottom = bottom;
    marker->top = bottom + depth;
    marker->limit = bottom + min_size(capacity, cap);
    if (capacity * entry_bytes >= 2 * OS_HUGE_PAGE_BYTES)
        os_use_huge_pages((uintptr_t)bottom, capacity * entry_bytes, true);
}

void marker_grow(struct marker *marker)
{
    /* After a failure, the system is not asked again until the overflow has been dealt with. */
    if (marker->capacity < cap && !marker->overflowed)
        resize(marker, 2 * marker->capacity);
}

void marker_shrink(struct marker *marker)
{
    if (marker->capacity > INITIAL_ENTRIES && marker->deepest < marker->capacity / 8)
        resize(marker, max_size(marker->capacity / 4, INITIAL_ENTRIES));
    marker->limit = marker->bottom + min_size(marker->capacity, cap);
    marker->deepest = 0;
}

void marker_set_cap(size_t entries)
{
    cap = entries;
}

bool marker_init(struct marker *marker)
{
    struct mark_entry *bottom = os_map(INITIAL_ENTRIES * sizeof *bottom);
    if (bottom == NULL)
        return false;
    *marker = (struct marker){
        .tracer = {visit_for_procedure, defer_for_procedure},
        .bottom = bottom,
        .top = bottom,
        .capacity = INITIAL_ENTRIES,
    };
    marker_shrink(marker);
    return true;
}
