#include "src/heap/page_size.h"

#include "platform/memory.h"

#define SMALL_HEAP_BYTES (8 * MIB) /* these get ordinary pages */
#define SAMPLE_BYTES (128 * KIB)
#define TIME_IF_RESIDENT (20 * MICROSECOND)

static const struct page_costs usual = USUAL_PAGE_COSTS;
static struct page_costs costs = USUAL_PAGE_COSTS;
static bool is_shrunken, expects_reservations;
static size_t growth_since_sample;
/* Unordered, since a stale value only delays a choice. */
static volatile unsigned uses_huge = true;
static volatile AO_t latest_time;

bool page_costs_favour_huge(struct page_costs known)
{
    /* They are also quicker to use and to give back. */
    return known.huge <= known.ordinary + known.ordinary / 2;
}

/* A bad experience is slowly forgotten, so that the other way gets another try. */
static uint64_t faded(uint64_t cost, uint64_t usual_cost)
{
    return cost - excess(cost, usual_cost) / 48;
}

struct page_costs page_costs_after(struct page_costs known, uint64_t time)
{
    if (page_costs_favour_huge(known))
        return (struct page_costs){(known.huge + time) / 2, faded(known.ordinary, usual.ordinary)};
    /* Little is lost by staying with ordinary pages, so one slow sample must not end that. */
    uint64_t ordinary = (known.ordinary + min_size(time, 2 * known.ordinary)) / 2;
    return (struct page_costs){faded(known.huge, usual.huge), ordinary};
}

void page_size_advise(size_t first_block, size_t blocks)
{
    size_t low = max_size(first_block << HBLK_SHIFT, SMALL_HEAP_BYTES);
    size_t high = (first_block + blocks) << HBLK_SHIFT;
    if (low < high)
        os_use_huge_pages(heap.base + low, high - low, AO_int_load(&uses_huge));
}

void page_size_expect_reservations(void)
{
    expects_reservations = true;
}

void page_size_reserve(struct span *span)
{
    span->is_reserved = true;
    os_use_huge_pages(span_start(span), span_bytes(span), false);
}

static void advise_all_but_reserved(void)
{
    size_t first = 0;
    FOR_EACH_SPAN (SPANS_IN_USE, span) {
        if (span->is_reserved) {
            page_size_advise(first, span_index(span) - first);
            first = span_index(span) + span->blocks;
        }
    }
    page_size_advise(first, heap_blocks() - first);
}

static void choose(void)
{
    bool wanted = !is_shrunken && page_costs_favour_huge(costs);
    if (wanted == AO_int_load(&uses_huge))
        return;
    AO_int_store(&uses_huge, wanted);
    advise_all_but_reserved();
}

bool page_size_set_shrunken(bool shrunken)
{
    bool changed = shrunken != is_shrunken;
    is_shrunken = shrunken;
    choose();
    return changed;
}

void page_size_fault_in(uintptr_t start, size_t bytes)
{
    unsigned huge = AO_int_load(&uses_huge);
    uint64_t started = os_now();
    os_populate(start, bytes);
    uint64_t time = os_now() - started;
    if (time > TIME_IF_RESIDENT && huge == AO_int_load(&uses_huge))
        AO_store(&latest_time, huge ? time : time * (OS_HUGE_PAGE_BYTES / bytes));
}

void page_size_note_growth(size_t first_block, size_t blocks, size_t footprint)
{
    size_t low = first_block << HBLK_SHIFT, high = low + (blocks << HBLK_SHIFT);
    size_t boundary = max_size(align_up(low, OS_HUGE_PAGE_BYTES), SMALL_HEAP_BYTES);
    growth_since_sample += high - low;
    bool may_touch = boundary < high && (high - low < RESERVATION_BYTES || !expects_reservations);
    bool has_choice = !is_shrunken && !os_huge_pages_are_forgone();
    if (!may_touch || !has_choice || growth_since_sample < footprint / 16)
        return;
    growth_since_sample = 0;
    page_size_fault_in(heap.base + boundary, SAMPLE_BYTES);
    uint64_t time = AO_load(&latest_time);
    AO_store(&latest_time, 0);
    if (time != 0)
        costs = page_costs_after(costs, time);
    choose();
}
