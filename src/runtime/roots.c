#include "src/runtime/roots.h"

#include "platform/memory.h"
#include "src/base/address_map.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/base/range_set.h"
#include "src/mark/mark.h"
#include "src/runtime/world.h"

enum { COPY_BYTES = 64 << 10, SPARE_RANGES = 256 };

int GC_no_dls;
GC_has_static_roots_func static_roots_filter;

static struct address_map added = {.value_bytes = sizeof(uintptr_t)}; /* from start to end */
static struct vector added_without_memory; /* of struct range; its room is set aside at start-up */
static struct range_set exclusions;
static void *copy;

bool roots_init(void)
{
    copy = os_map(COPY_BYTES);
    return copy != NULL &&
           vector_reserve(&added_without_memory, SPARE_RANGES * sizeof(struct range));
}

void roots_add(struct range range)
{
    range = (struct range){align_up(range.low, WORD_BYTES), align_down(range.high, WORD_BYTES)};
    if (range.low >= range.high)
        return;
    bool is_new, kept = true;
    address_lock(range.low);
    uintptr_t *end = address_map_obtain(&added, range.low, &is_new);
    if (end != NULL)
        *end = is_new ? range.high : max_size(*end, range.high);
    address_unlock(range.low);
    if (end == NULL)
        WITH_ALLOC_LOCK(
            kept = VECTOR_APPEND(&added_without_memory, struct range, range.low, range.high));
    if (!kept)
        fatal("GC_add_roots(%p, %p): no memory is left to record the range", (void *)range.low,
              (void *)range.high);
}

static bool ends_beyond(uintptr_t start, void *end, void *limit)
{
    (void)start;
    return *(uintptr_t *)end > *(uintptr_t *)limit;
}

static void remove_from_spare_ranges(struct range range)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (&added_without_memory, struct range, root)
        if (root->low < range.low || root->high > range.high)
            VECTOR_ITEMS(&added_without_memory, struct range)[kept++] = *root;
    added_without_memory.count = kept;
}

void roots_remove(struct range range)
{
    if (range.low >= range.high)
        return;
    address_map_filter_range(&added, range, ends_beyond, &range.high);
    if (unlikely(added_without_memory.count > 0))
        WITH_ALLOC_LOCK(remove_from_spare_ranges(range));
}

void roots_exclude(struct range range)
{
    /* Without memory the range is scanned after all, which loses nothing. */
    WITH_ALLOC_LOCK(range_set_add(&exclusions, range));
}

void roots_clear_exclusions(void)
{
    WITH_ALLOC_LOCK(vector_release(&exclusions.ranges));
}

static uintptr_t copy_shift; /* from the original to the latest copy */

struct range roots_copy(struct range range)
{
    uintptr_t low = (uintptr_t)copy + range.low % CACHE_LINE_BYTES;
    size_t bytes = min_size(range.high - range.low, COPY_BYTES - CACHE_LINE_BYTES);
    copy_shift = low - range.low;
    return (struct range){low, low + os_copy_readable((void *)low, range.low, bytes)};
}

uintptr_t roots_original_address(uintptr_t address)
{
    return address - (uintptr_t)copy < COPY_BYTES ? address - copy_shift : address;
}

void roots_scan(struct range range, enum os_lifetime lifetime, enum pointer_rule rule)
{
    if (lifetime == OS_LASTING) {
        mark_range_now(range, rule);
        return;
    }
    for (uintptr_t at = align_up(range.low, WORD_BYTES); at < range.high;) {
        struct range part = roots_copy((struct range){at, range.high});
        mark_range_now(part, rule);
        at = part.high > part.low ? at + (part.high - part.low) : align_up(at + 1, os_page_bytes());
    }
}

static void push_part(struct range range, enum os_lifetime lifetime)
{
    if (lifetime == OS_LASTING)
        mark_range_later(range);
    else
        roots_scan(range, lifetime, AS_IN_HEAP);
}

static void push_around_exclusions(struct range range, enum os_lifetime lifetime)
{
    for (struct range gap; range_set_next_gap(&exclusions, &range, &gap);)
        push_part(gap, lifetime);
}

static bool is_wanted(const char *name, struct range range)
{
    if (GC_no_dls)
        return *name == '\0';
    return static_roots_filter == NULL ||
           static_roots_filter(name, (void *)range.low, range.high - range.low);
}

static void push_segment(const char *name, struct range range, enum os_lifetime lifetime)
{
    if (!is_wanted(name, range))
        return;
    struct range own = {(uintptr_t)__start_gleaner_unscanned, (uintptr_t)__stop_gleaner_unscanned};
    if (range_holds(range, own.low)) {
        push_around_exclusions((struct range){range.low, own.low}, lifetime);
        range.low = own.high;
    }
    push_around_exclusions(range, lifetime);
}

static bool push_added(uintptr_t start, void *end, void *unused)
{
    (void)unused;
    push_around_exclusions((struct range){start, *(uintptr_t *)end}, OS_LASTING);
    return true;
}

void roots_push_static(void)
{
    os_visit_segments(push_segment, world_has_running_threads());
    address_map_filter(&added, push_added, NULL);
    VECTOR_FOR_EACH (&added_without_memory, struct range, root)
        push_around_exclusions(*root, OS_LASTING);
}

/* Inverted while it is sought, since it may be a heap address and this is static data. */
static uintptr_t sought;

static void look_in_segment(const char *name, struct range range, enum os_lifetime lifetime)
{
    (void)lifetime;
    if (range_holds(range, ~sought) && is_wanted(name, range))
        sought = 0;
}

bool roots_is_loaded_data(uintptr_t address)
{
    sought = ~address;
    os_visit_segments(look_in_segment, true);
    return sought == 0 && ~address != 0;
}

static bool look_in_added(uintptr_t start, void *end, void *address)
{
    if (range_holds((struct range){start, *(uintptr_t *)end}, *(uintptr_t *)address))
        *(uintptr_t *)address = 0;
    return true;
}

bool roots_were_added_at(uintptr_t address)
{
    address_map_filter(&added, look_in_added, &address);
    return address == 0;
}

static void dump_segment(const char *name, struct range range, enum os_lifetime lifetime)
{
    (void)lifetime;
    print(CHANNEL_OUT, "%p to %p, data of %s\n", (void *)range.low, (void *)range.high,
          *name ? name : "the program");
}

static bool dump_added(uintptr_t start, void *end, void *unused)
{
    (void)unused;
    print(CHANNEL_OUT, "%p to %p, added\n", (void *)start, *(void **)end);
    return true;
}

void roots_dump(void)
{
    os_visit_segments(dump_segment, true);
    address_map_filter(&added, dump_added, NULL);
}
