#include "src/runtime/finalizers.h"

#include "src/base/address_map.h"
#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/base/vector.h"
#include "src/heap/kind.h"
#include "src/mark/mark.h"

#include <string.h>

enum { PUSHED_AT_A_TIME = 2048 };

struct due {
    GC_finalization_proc procedure;
    void *object, *data;
};

GC_await_finalize_proc on_finalizer_queued;

static struct address_map registered = {.value_bytes = sizeof(struct finalizer)};
/* Most programs use few of the orders and keep no data in the heap, which saves whole passes. */
static volatile unsigned char order_was_used[ORDER_UNREACHABLE + 1], data_was_in_heap;

static struct vector queue; /* of struct due */
static size_t next_to_run, next_to_announce, queued_bytes;
static volatile AO_t due_count; /* unordered: whoever acts on it takes the lock first */
static uintptr_t hidden_cycle;  /* inverted, or zero */

/* The address lock, which every stop takes, orders these before the collector reads them. */
static void set_flag(volatile unsigned char *flag)
{
    if (!AO_char_load(flag))
        AO_char_store(flag, true);
}

bool finalizer_swap(struct cell cell, struct finalizer *finalizer)
{
    struct finalizer wanted = *finalizer, *entry;
    bool is_new = false;
    address_lock(cell.start);
    if (wanted.procedure == NULL) {
        entry = address_map_find(&registered, cell.start);
        *finalizer = entry ? *entry : wanted;
        address_map_remove(&registered, cell.start);
    } else if ((entry = address_map_obtain(&registered, cell.start, &is_new)) != NULL) {
        *finalizer = is_new ? (struct finalizer){0} : *entry;
        *entry = wanted;
        cell_annotate(cell);
        set_flag(&order_was_used[wanted.order]);
        if (heap_covers((uintptr_t)wanted.data))
            set_flag(&data_was_in_heap);
    }
    address_unlock(cell.start);
    return entry != NULL || wanted.procedure == NULL;
}

static bool push_data(uintptr_t object, void *finalizer, void *unused)
{
    (void)object, (void)unused;
    mark_root(((struct finalizer *)finalizer)->data);
    return true;
}

void finalizers_unsettle(void)
{
    address_map_unsettle_all(&registered);
}

void finalizers_reconsider(void)
{
    address_map_reconsider(&registered);
}

static bool push_data_and_test(uintptr_t object, void *finalizer, void *unused)
{
    return push_data(object, finalizer, unused) && address_survives(object);
}

bool finalizers_settle_some(size_t pages)
{
    return address_map_settle_some(&registered, push_data_and_test, pages);
}

static void push_queue_part(size_t first, size_t end)
{
    const struct due *all = queue.items;
    if (first < end)
        mark_range_now((struct range){(uintptr_t)(all + first), (uintptr_t)(all + end)},
                       ANY_INTERIOR);
}

void finalizers_push_roots(void)
{
    if (mark_is_stepwise())
        return; /* settling pushes most of them, and the last pause the rest */
    if (AO_char_load(&data_was_in_heap))
        address_map_filter_unsettled(&registered, push_data, NULL);
    push_queue_part(next_to_run, queue.count);
}

/* What a dead object reaches must wait for a later collection, so that it is finalized after. */
static bool mark_dependents(uintptr_t object, void *value, void *unused)
{
    (void)unused;
    const struct finalizer *finalizer = value;
    struct cell cell;
    if (finalizer->order == ORDER_NONE || !cell_find(object, &cell) || cell_is_marked(cell))
        return true;
    mark_children(cell, finalizer->order == ORDER_IGNORE_SELF);
    mark_until_done();
    if (cell_is_marked(cell))
        hidden_cycle = ~object;
    return true;
}

static bool enqueue(uintptr_t object, const struct finalizer *finalizer)
{
    if (!VECTOR_APPEND(&queue, struct due, finalizer->procedure,
                       (void *)(object + finalizer->offset), finalizer->data))
        return false;
    AO_store(&due_count, queue.count - next_to_run);
    return true;
}

static bool keep_unless_dead(uintptr_t object, void *value, void *last_turn)
{
    const struct finalizer *finalizer = value;
    struct cell cell;
    if (!cell_find(object, &cell))
        return false;
    if (cell_is_marked(cell) || (finalizer->order == ORDER_UNREACHABLE && !*(bool *)last_turn))
        return true;
    queued_bytes += cell_bytes(cell);
    if (enqueue(object, finalizer))
        return false;
    mark_root((const void *)object); /* no memory: it stays registered until there is */
    return true;
}

static void queue_dead(bool last_turn)
{
    size_t first = queue.count;
    address_map_filter_unsettled(&registered, keep_unless_dead, &last_turn);
    do { /* in parts, or the mark stack would grow to hold them all */
        push_queue_part(first, min_size(first + PUSHED_AT_A_TIME, queue.count));
        mark_until_done();
    } while ((first += PUSHED_AT_A_TIME) < queue.count);
}

static void compact_queue(void)
{
    struct due *all = queue.items;
    if (next_to_run > 0 && next_to_run >= queue.count / 2) {
        queue.count -= next_to_run;
        memmove(all, all + next_to_run, queue.count * sizeof *all);
        next_to_run = 0;
    }
    next_to_announce = queue.count;
}

static bool was_used(enum finalizer_order order)
{
    return AO_char_load(&order_was_used[order]);
}

void finalizers_queue_dead(void)
{
    compact_queue();
    queued_bytes = 0;
    if (was_used(ORDER_TOPOLOGICAL) || was_used(ORDER_IGNORE_SELF) || was_used(ORDER_UNREACHABLE))
        address_map_filter_unsettled(&registered, mark_dependents, NULL);
    queue_dead(false);
    if (was_used(ORDER_UNREACHABLE))
        queue_dead(true);
    address_map_settle_all(&registered);
}

void finalizers_announce(void)
{
    while (on_finalizer_queued != NULL && next_to_announce < queue.count)
        on_finalizer_queued(VECTOR_ITEMS(&queue, struct due)[next_to_announce++].object);
    uintptr_t hidden = hidden_cycle;
    hidden_cycle = 0;
    if (hidden != 0)
        warn("Finalization cycle involving %p", ~hidden);
}

static bool keep_if_queue_is_full(uintptr_t object, void *finalizer, void *unused)
{
    (void)unused;
    return !enqueue(object, finalizer);
}

bool finalizers_queue_all(void)
{
    WITH_ALLOC_LOCK(address_map_filter(&registered, keep_if_queue_is_full, NULL));
    return finalizers_are_due();
}

bool finalizers_are_due(void)
{
    return AO_load(&due_count) > 0;
}

static struct due dequeue(void)
{
    const size_t kept_bytes = 16 * MIB;
    if (next_to_run == queue.count)
        return (struct due){0};
    struct due due = VECTOR_ITEMS(&queue, struct due)[next_to_run++];
    AO_store(&due_count, queue.count - next_to_run);
    if (next_to_run == queue.count && queue.capacity_bytes > kept_bytes) {
        vector_release(&queue);
        next_to_run = 0;
    }
    return due;
}

/* A collection that kept its marks would call the procedure on an object that has been taken apart.
 */
static void keep_from_mark_procedure(const void *object)
{
    struct cell cell;
    if (cell_find((uintptr_t)object, &cell) && unlikely(kind_is_opaque(cell.header->kind)) &&
        cell_is_marked(cell))
        WITH_ALLOC_LOCK(mark_distrust());
}

size_t finalizers_run(void)
{
    size_t count = 0;
    for (; finalizers_are_due(); count++) {
        struct due due;
        WITH_ALLOC_LOCK(due = dequeue());
        if (due.procedure == NULL)
            break;
        keep_from_mark_procedure(due.object); /* it may not return */
        due.procedure(due.object, due.data);
        keep_from_mark_procedure(due.object); /* a collection may have marked it meanwhile */
    }
    return count;
}

size_t finalizers_queued_bytes(void)
{
    return queued_bytes;
}

static bool dump_finalizer(uintptr_t object, void *finalizer, void *unused)
{
    (void)unused;
    print(CHANNEL_OUT, "Finalizable object %p\n",
          (void *)(object + ((struct finalizer *)finalizer)->offset));
    return true;
}

void finalizers_dump(void)
{
    address_map_filter(&registered, dump_finalizer, NULL);
}
