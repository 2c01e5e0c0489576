/* stress.h - a seeded torture program for the collector.
 *
 * Actors, each a thread, mutate one shared graph of checksummed objects and check all that they
 * touch.  Between rounds the whole graph is checked; now and then it is dropped, and must die.
 * The seed fixes each actor's choices but not the scheduler's, so a replay may take a few tries.
 *
 *     main.c      options, rounds and the watchdog
 *     objects.c   objects of every kind, and how to tell that one is intact
 *     graph.c     what an actor does to the heap
 *     actors.c    what an actor does to its thread: signals, coroutines, children, fork
 *     driver.c    what an actor does to the collector: collections, callbacks, descriptors
 *     faults.c    system calls that fail
 */
#ifndef TESTS_STRESS_H
#define TESTS_STRESS_H

#include <atomic_ops.h>
#include <gc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum mode { MODE_PLAIN, MODE_COLLECT, MODE_OVERFLOW, MODE_SYSCALLS };
enum collector { COLLECTOR_FULL, COLLECTOR_MINOR, COLLECTOR_INCREMENTAL };

/* The kinds before FIRST_FIXED_KIND can be given to GC_realloc. */
enum kind {
    KIND_UNCOLLECTABLE,
    KIND_NORMAL,
    KIND_POINTER_FREE,
    KIND_TYPED,
    KIND_PROCEDURE,
    KIND_ALIGNED,
    KIND_BATCHED,
    KINDS,
    FIRST_FIXED_KIND = KIND_TYPED
};

/* A pointer into an object, whose offset repeats four bits of the object's identity.  That exposes
 * a lost object even after another valid one has taken its place.  Zero refers to nothing. */
typedef AO_t ref;

struct object {
    uint64_t id;
    uint64_t checksum; /* Of the fields that never change. */
    uint32_t bytes;
    uint16_t edge_count;
    uint8_t kind;
    uint8_t finalized;
    uint64_t last_census;
    volatile AO_t words[]; /* The edges, then a pattern that depends on the identity. */
};

enum { HELD = 16, LINKS = 8 };

struct weak_link {
    void *target;
    uint64_t id;
};

/* An object whose mark procedure follows memory from malloc, so that its own page stays clean. */
struct annex {
    volatile ref *volatile slots; /* HELD of them, or NULL. */
};

/* Lives on its thread's stack. */
struct actor {
    uint64_t random;
    void *batch;                           /* What is left of a GC_malloc_many. */
    volatile ref held[HELD];               /* Parts of the graph, perhaps cut off since. */
    struct annex *annex;                   /* More of them, once the actor has allocated. */
    volatile AO_t owned[HELD];             /* Unshared objects; uncollectable ones are hidden. */
    struct weak_link *links;               /* LINKS of them, in memory that is not scanned. */
    struct object *volatile linked[LINKS]; /* If set, that link must not be cleared. */
};

/* main.c */
extern enum mode mode;
extern enum collector collector;
/* Every other round goes without what would turn the chosen kind of collection into a full one. */
extern bool round_is_calm;
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
bool time_is_up(void);

/* objects.c */
void objects_init(void);
/* Returns NULL only in MODE_SYSCALLS. */
struct object *object_new(struct actor *actor, enum kind kind);
struct object *object_resize(struct actor *actor, struct object *object);
void object_check(const struct object *object);
void object_add_finalizer(struct object *object);
size_t objects_awaiting_finalization(void);
/* Returns NULL only in MODE_SYSCALLS. */
struct annex *annex_new(void);
void annex_close(struct annex *annex);
ref ref_to(const struct object *object);
/* Checks the object on the way. */
struct object *ref_follow(ref reference);
ref edge_load(const struct object *object, size_t index);
void edge_store(struct object *object, size_t index, ref reference);
/* Has the kernel make the store, which is not atomic: the object must be unshared. */
void edge_receive(struct object *object, size_t index, ref reference);

/* graph.c */
void graph_init(void);
/* For the root hook. */
void graph_push_heirlooms(void);
void actor_init(struct actor *actor, uint64_t seed);
void actor_finish(struct actor *actor);
void graph_mutate(struct actor *actor);
/* Does not call the collector. */
void graph_rewire(struct actor *actor);
ref graph_pick(struct actor *actor);
/* Checks every object that the shared roots reach, and returns their size.  No actor may run. */
size_t graph_census(bool dismantle);

/* actors.c */
void actors_init(void);
/* Shares these steps among a few actors, and sends them signals meanwhile. */
void actors_run(uint64_t seed, long steps);

/* driver.c */
/* Starts the collector. */
void driver_init(void);
/* One collection of the chosen kind, or one step of it. */
void driver_advance(void);
/* Mostly that, and sometimes a collection of another kind. */
void driver_collect(struct actor *actor);
void driver_take_descriptors(struct actor *actor);

/* faults.c: every `period`th call fails from now on, or none if that is zero. */
void faults_set_period(size_t period);
size_t faults_injected(void);

/* The finalizer of SplitMix64. */
static inline uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static inline uint64_t random_next(uint64_t *state)
{
    return mix(*state += 0x9e3779b97f4a7c15U);
}

static inline size_t random_below(uint64_t *state, size_t bound)
{
    return random_next(state) % bound;
}

static inline bool one_in(uint64_t *state, size_t odds)
{
    return random_below(state, odds) == 0;
}

#endif
