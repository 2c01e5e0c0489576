/* graph.c - what an actor does to the heap.
 *
 * The graph takes no lock: an edge is one word, and an object is complete before it is shared.
 * Shared objects are left to the collector; only an actor's own are freed or resized.
 */
#include "tests/stress/stress.h"

#include <gc/gc_mark.h>
#include <stdlib.h>

enum { ROOTS = 1024, HEIRLOOMS = 256, LONGEST_WALK = 32 };

static volatile ref roots[ROOTS];
/* Unshared objects that grow old between owners, in memory that only the root hook reveals. */
static volatile AO_t *heirlooms;

/* An edge of an object, or a root if there is no object. */
struct place {
    struct object *object;
    size_t index;
};

static ref place_load(struct place place)
{
    return place.object ? edge_load(place.object, place.index)
                        : AO_load_acquire(&roots[place.index]);
}

static void place_store(struct place place, ref reference)
{
    if (place.object)
        edge_store(place.object, place.index, reference);
    else
        AO_store_release(&roots[place.index], reference);
}

/* Walks from a root, or from something that only this actor may still reach. */
static struct place random_place(struct actor *actor)
{
    uint64_t *random = &actor->random;
    struct place place = {NULL, random_below(random, ROOTS)};
    ref next = one_in(random, 4) ? actor->held[random_below(random, HELD)] : place_load(place);
    for (size_t steps = random_below(random, LONGEST_WALK); steps > 0; steps--) {
        struct object *object = ref_follow(next);
        if (object == NULL || object->edge_count == 0)
            break;
        place = (struct place){object, random_below(random, object->edge_count)};
        next = place_load(place);
    }
    return place;
}

ref graph_pick(struct actor *actor)
{
    ref reference = place_load(random_place(actor));
    ref_follow(reference);
    return reference;
}

static struct object *new_shareable(struct actor *actor)
{
    enum kind kind = KIND_NORMAL + random_below(&actor->random, KINDS - KIND_NORMAL);
    struct object *object = object_new(actor, kind);
    if (object != NULL && !(round_is_calm && kind == KIND_PROCEDURE) && one_in(&actor->random, 16))
        object_add_finalizer(object);
    return object;
}

static void insert(struct actor *actor)
{
    struct place place = random_place(actor);
    struct object *object = new_shareable(actor);
    if (object == NULL)
        return;
    if (object->edge_count > 0)
        edge_store(object, random_below(&actor->random, object->edge_count), place_load(place));
    else if (place_load(place) != 0 && !one_in(&actor->random, 8))
        return;
    place_store(place, ref_to(object));
}

static void make_garbage(struct actor *actor)
{
    struct object *object = new_shareable(actor);
    if (object != NULL && object->edge_count > 0)
        edge_store(object, 0, ref_to(object));
}

/* Leaves a part of the graph reachable from this thread alone, and puts another back. */
static void swap_with_one_of(struct actor *actor, volatile ref *slots)
{
    struct place place = random_place(actor);
    volatile ref *held = &slots[random_below(&actor->random, HELD)];
    ref taken = place_load(place);
    place_store(place, *held);
    *held = taken;
}

static void swap_with_annex(struct actor *actor)
{
    if (actor->annex == NULL)
        actor->annex = annex_new();
    else if (one_in(&actor->random, 4))
        swap_with_one_of(actor, actor->annex->slots);
}

static void cross_link(struct actor *actor)
{
    struct place place = random_place(actor);
    if (place_load(place) == 0 || one_in(&actor->random, 8))
        place_store(place, graph_pick(actor));
}

void graph_rewire(struct actor *actor)
{
    if (one_in(&actor->random, 2))
        swap_with_one_of(actor, actor->held);
    else
        cross_link(actor);
}

/* A hidden pointer is odd. */
static struct object *reveal_and_check(AO_t word)
{
    struct object *object = (struct object *)(word & 1 ? ~word : word);
    if (object == NULL)
        return NULL;
    object_check(object);
    for (size_t i = 0; i < object->edge_count; i++)
        ref_follow(edge_load(object, i));
    return object;
}

static struct object *owned_load(const struct actor *actor, size_t slot)
{
    return reveal_and_check(actor->owned[slot]);
}

static void owned_store(struct actor *actor, size_t slot, struct object *object)
{
    bool hide = object != NULL && object->kind == KIND_UNCOLLECTABLE;
    actor->owned[slot] = hide ? ~(AO_t)object : (AO_t)object;
}

static void free_owned(struct actor *actor, size_t slot)
{
    struct object *object = owned_load(actor, slot);
    owned_store(actor, slot, NULL);
    GC_free(object);
}

static void replace_owned(struct actor *actor)
{
    size_t slot = random_below(&actor->random, HELD);
    free_owned(actor, slot);
    struct object *object = object_new(actor, random_below(&actor->random, KINDS));
    if (object != NULL && object->edge_count > 0)
        edge_store(object, object->edge_count - 1, ref_to(new_shareable(actor)));
    owned_store(actor, slot, object);
}

static void resize_owned(struct actor *actor)
{
    size_t slot = random_below(&actor->random, HELD);
    struct object *object = owned_load(actor, slot);
    if (object != NULL && object->kind < FIRST_FIXED_KIND)
        owned_store(actor, slot, object_resize(actor, object));
}

static void trade_for_heirloom(struct actor *actor, size_t slot)
{
    volatile AO_t *heirloom = &heirlooms[random_below(&actor->random, HEIRLOOMS)];
    AO_t taken = AO_load(heirloom);
    if (AO_compare_and_swap_full(heirloom, taken, actor->owned[slot]))
        actor->owned[slot] = taken;
}

/* An old object is left to be freed or resized, or is put back with a young child. */
static void inherit(struct actor *actor)
{
    if (mode != MODE_COLLECT && !one_in(&actor->random, 16))
        return;
    size_t slot = random_below(&actor->random, HELD);
    trade_for_heirloom(actor, slot);
    struct object *object = owned_load(actor, slot);
    if (object == NULL || object->edge_count == 0 || one_in(&actor->random, 2))
        return;
    size_t index = random_below(&actor->random, object->edge_count);
    edge_receive(object, index, ref_to(new_shareable(actor)));
    trade_for_heirloom(actor, slot);
}

static void *read_link(void *link)
{
    return ((struct weak_link *)link)->target;
}

static void check_link(struct actor *actor, size_t slot)
{
    struct weak_link *link = &actor->links[slot];
    struct object *target = GC_call_with_alloc_lock(read_link, link);
    if (actor->linked[slot] != NULL && target != actor->linked[slot])
        fail("the link to %p was cleared while it was reachable", (void *)actor->linked[slot]);
    if (target == NULL)
        return;
    object_check(target);
    if (target->id != link->id)
        fail("the link to %p outlived its object", (void *)target);
}

static void remove_link(struct actor *actor, size_t slot)
{
    check_link(actor, slot);
    GC_unregister_disappearing_link(&actor->links[slot].target);
    actor->links[slot].target = actor->linked[slot] = NULL;
}

static void replace_link(struct actor *actor)
{
    size_t slot = random_below(&actor->random, LINKS);
    struct weak_link *link = &actor->links[slot];

    /* Most visits only look, so that links live through collections. */
    if (link->id != 0 && mode != MODE_COLLECT && !one_in(&actor->random, 64)) {
        check_link(actor, slot);
        return;
    }
    remove_link(actor, slot);
    struct object *target =
        one_in(&actor->random, 2) ? ref_follow(graph_pick(actor)) : new_shareable(actor);
    if (target == NULL)
        return;

    actor->linked[slot] = target;
    *link = (struct weak_link){target, target->id};
    int result = GC_general_register_disappearing_link(&link->target, target);
    if (result == GC_NO_MEMORY && mode == MODE_SYSCALLS)
        link->target = NULL;
    else if (result != GC_SUCCESS)
        fail("registering a link gave %d", result);
    if (result != GC_SUCCESS || one_in(&actor->random, 2))
        actor->linked[slot] = NULL;
}

void graph_mutate(struct actor *actor)
{
    static void (*const moves[])(struct actor *) = {
        insert,       insert,       insert,          insert,        make_garbage,
        make_garbage, make_garbage, graph_rewire,    replace_owned, resize_owned,
        replace_link, inherit,      swap_with_annex,
    };
    moves[random_below(&actor->random, COUNT_OF(moves))](actor);
}

void graph_init(void)
{
    heirlooms = calloc(HEIRLOOMS, sizeof *heirlooms);
    if (heirlooms == NULL)
        fail("calloc failed");
}

void graph_push_heirlooms(void)
{
    GC_push_all((void *)heirlooms, (void *)(heirlooms + HEIRLOOMS));
}

void actor_init(struct actor *actor, uint64_t seed)
{
    *actor = (struct actor){.random = seed, .links = calloc(LINKS, sizeof *actor->links)};
    if (actor->links == NULL)
        fail("calloc failed");
}

void actor_finish(struct actor *actor)
{
    for (size_t slot = 0; slot < HELD; slot++) {
        ref_follow(actor->held[slot]);
        if (actor->owned[slot] != 0)
            free_owned(actor, slot);
    }
    for (size_t slot = 0; slot < LINKS; slot++)
        if (actor->links[slot].id != 0)
            remove_link(actor, slot);
    free(actor->links);
    if (actor->annex != NULL)
        annex_close(actor->annex);
}

struct census {
    uint64_t number;
    struct object **pending;
    size_t count, capacity;
};

static void census_visit(struct census *census, struct place place, bool dismantle)
{
    struct object *object = ref_follow(place_load(place));
    if (dismantle)
        place_store(place, 0);
    if (object == NULL || object->last_census == census->number)
        return;
    object->last_census = census->number;
    if (census->count == census->capacity) {
        census->capacity = 2 * census->capacity + ROOTS;
        struct object **grown = realloc(census->pending, census->capacity * sizeof *grown);
        if (grown == NULL)
            fail("realloc failed");
        census->pending = grown;
    }
    census->pending[census->count++] = object;
}

static void check_heirlooms(bool dismantle)
{
    for (size_t i = 0; i < HEIRLOOMS; i++) {
        struct object *object = reveal_and_check(heirlooms[i]);
        if (dismantle) {
            heirlooms[i] = 0;
            GC_free(object);
        }
    }
}

/* Dismantling clears every edge, so that a stale pointer keeps one object and not the graph. */
size_t graph_census(bool dismantle)
{
    static uint64_t censuses;
    struct census census = {.number = ++censuses};
    size_t bytes = 0;
    check_heirlooms(dismantle);
    for (size_t i = 0; i < ROOTS; i++)
        census_visit(&census, (struct place){NULL, i}, dismantle);
    while (census.count > 0) {
        struct object *object = census.pending[--census.count];
        bytes += object->bytes;
        for (size_t i = 0; i < object->edge_count; i++)
            census_visit(&census, (struct place){object, i}, dismantle);
    }
    free(census.pending);
    return bytes;
}
