/* objects.c - objects of every kind and size, and how to tell that one is intact. */
#include "tests/stress/stress.h"

#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TAG_MASK = 15,
    FEW_EDGES = 4, /* Typed objects and those with a mark procedure have exactly this many. */
    MOST_EDGES = 4096,
    HEADER_WORDS = sizeof(struct object) / sizeof(AO_t),
    SMALLEST = sizeof(struct object) + FEW_EDGES * sizeof(AO_t),
    BATCHED_BYTES = 96,
    ANNEX_BYTES = 4096, /* No neighbour dirties its page. */
};

static GC_descr typed_layout;
static int procedure_kind, annex_kind;
static volatile AO_t unfinalized;

/* These objects store their edges negated, so nothing but this procedure can follow them. */
static struct GC_ms_entry *mark_negated_edges(GC_word *address, struct GC_ms_entry *top,
                                              struct GC_ms_entry *limit, GC_word unused)
{
    struct object *object = (struct object *)address;
    (void)unused;
    for (size_t i = 0; i < FEW_EDGES; i++) {
        void *target = (void *)-object->words[i];
        top = GC_MARK_AND_PUSH(target, top, limit, (void **)address);
    }
    return top;
}

static struct GC_ms_entry *mark_annex(GC_word *address, struct GC_ms_entry *top,
                                      struct GC_ms_entry *limit, GC_word unused)
{
    volatile ref *slots = ((struct annex *)address)->slots;
    (void)unused;
    for (size_t i = 0; slots != NULL && i < HELD; i++)
        top = GC_MARK_AND_PUSH((void *)slots[i], top, limit, (void **)address);
    return top;
}

void objects_init(void)
{
    GC_word bitmap[] = {(((GC_word)1 << FEW_EDGES) - 1) << HEADER_WORDS};
    typed_layout = GC_make_descriptor(bitmap, HEADER_WORDS + FEW_EDGES);
    GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_negated_edges), 0);
    procedure_kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
    descriptor = GC_MAKE_PROC(GC_new_proc(mark_annex), 0);
    annex_kind = (int)GC_new_kind(GC_new_free_list(), descriptor, 0, 1);
}

static size_t word_count(const struct object *object)
{
    return object->bytes / sizeof(AO_t) - HEADER_WORDS;
}

/* Large objects are sampled, from the last word down. */
static size_t stride_of(size_t words)
{
    return words < 32 ? 1 : words / 16;
}

static uint64_t checksum_of(const struct object *object)
{
    return mix(object->id ^ (uint64_t)object->bytes << 24 ^ (uint64_t)object->edge_count << 8 ^
               object->kind);
}

static void seal(struct object *object)
{
    size_t words = word_count(object), stride = stride_of(words);
    for (size_t back = 1; back <= words - object->edge_count; back += stride)
        object->words[words - back] = object->id + back;
    object->checksum = checksum_of(object);
}

static void check_pattern(const struct object *object, size_t words_kept)
{
    size_t words = word_count(object), stride = stride_of(words);
    for (size_t back = 1; back <= words - object->edge_count; back += stride)
        if (words - back < words_kept && object->words[words - back] != object->id + back)
            fail("word %zu of %p (kind %d, %u bytes) was overwritten", words - back,
                 (const void *)object, object->kind, object->bytes);
}

static void check_content(const struct object *object)
{
    if (object->bytes < SMALLEST || object->checksum != checksum_of(object))
        fail("the header of %p was overwritten", (const void *)object);
    check_pattern(object, SIZE_MAX);
}

void object_check(const struct object *object)
{
    check_content(object);
    if (object->finalized)
        fail("%p (kind %d) was finalized while reachable", (const void *)object, object->kind);
}

static void check_cleared(const AO_t *memory, size_t bytes, enum kind kind)
{
    size_t words = bytes / sizeof *memory, stride = stride_of(words);
    for (size_t back = 1; back <= words; back += stride)
        if (memory[words - back] != 0)
            fail("word %zu of the new object %p (kind %d, %zu bytes) is not zero", words - back,
                 (const void *)memory, kind, bytes);
}

static size_t random_size(uint64_t *random)
{
    size_t most = one_in(random, 4000)  ? 2 << 20
                  : one_in(random, 200) ? 64 << 10
                  : one_in(random, 16)  ? 4 << 10
                                        : 160;
    return SMALLEST + random_below(random, most);
}

static void *take_from_batch(struct actor *actor)
{
    if (actor->batch == NULL)
        actor->batch = GC_malloc_many(BATCHED_BYTES);
    void *memory = actor->batch;
    if (memory != NULL) {
        actor->batch = GC_NEXT(memory);
        GC_NEXT(memory) = NULL;
    }
    return memory;
}

static void *allocate_aligned(uint64_t *random, size_t bytes)
{
    size_t alignment = (size_t)16 << random_below(random, one_in(random, 100) ? 14 : 5);
    void *memory = GC_memalign(alignment, bytes);
    if ((uintptr_t)memory % alignment != 0)
        fail("%p is not aligned to %zu bytes", memory, alignment);
    return memory;
}

static void *allocate(struct actor *actor, enum kind kind, size_t bytes)
{
    switch (kind) {
    case KIND_UNCOLLECTABLE:
        return GC_malloc_uncollectable(bytes);
    case KIND_POINTER_FREE:
        return GC_malloc_atomic(bytes);
    case KIND_TYPED:
        return GC_malloc_explicitly_typed(bytes, typed_layout);
    case KIND_PROCEDURE:
        return GC_generic_malloc(bytes, procedure_kind);
    case KIND_ALIGNED:
        return allocate_aligned(&actor->random, bytes);
    case KIND_BATCHED:
        return take_from_batch(actor);
    default:
        return GC_malloc(bytes);
    }
}

static void before_allocating(void)
{
    if (mode == MODE_COLLECT)
        driver_advance();
}

static void *refused(size_t bytes)
{
    if (mode != MODE_SYSCALLS)
        fail("an allocation of %zu bytes gave NULL", bytes);
    return NULL;
}

static size_t random_edge_count(uint64_t *random, enum kind kind, size_t words)
{
    if (kind == KIND_POINTER_FREE)
        return 0;
    if (kind == KIND_TYPED || kind == KIND_PROCEDURE || !one_in(random, 4))
        return FEW_EDGES;
    return words < MOST_EDGES ? words : MOST_EDGES;
}

struct object *object_new(struct actor *actor, enum kind kind)
{
    size_t bytes = kind == KIND_BATCHED ? BATCHED_BYTES : random_size(&actor->random);
    before_allocating();
    struct object *object = allocate(actor, kind, bytes);
    if (object == NULL)
        return refused(bytes);
    if (kind != KIND_POINTER_FREE)
        check_cleared((const AO_t *)object, bytes, kind);

    /* The top bit keeps the identity and the pattern from looking like pointers. */
    *object = (struct object){.id = random_next(&actor->random) | (uint64_t)1 << 63,
                              .bytes = (uint32_t)bytes,
                              .kind = kind};
    object->edge_count = (uint16_t)random_edge_count(&actor->random, kind, word_count(object));
    seal(object);
    return object;
}

struct object *object_resize(struct actor *actor, struct object *object)
{
    size_t bytes = random_size(&actor->random) + object->edge_count * sizeof(AO_t);
    before_allocating();
    struct object *moved = GC_realloc(object, bytes);
    if (moved == NULL) {
        refused(bytes);
        return object;
    }
    check_pattern(moved, bytes / sizeof(AO_t) - HEADER_WORDS);
    moved->bytes = (uint32_t)bytes;
    seal(moved);
    return moved;
}

/* What a dead object points to may have been finalized too, but must not have been reused. */
static void finalize(void *memory, void *unused)
{
    struct object *object = memory;
    (void)unused;
    object_check(object);
    for (size_t i = 0; i < object->edge_count; i++) {
        ref child = edge_load(object, i);
        if (child != 0)
            check_content((struct object *)(child & ~(ref)TAG_MASK));
    }
    object->finalized = true;
    AO_fetch_and_sub1(&unfinalized);
}

void object_add_finalizer(struct object *object)
{
    /* A registration that runs out of memory leaves `previous` as it is. */
    GC_finalization_proc previous = finalize;
    GC_register_finalizer_no_order(object, finalize, NULL, &previous, NULL);
    if (previous == NULL)
        AO_fetch_and_add1(&unfinalized);
    else if (mode != MODE_SYSCALLS)
        fail("the new object %p had a finalizer", (void *)object);
    GC_reachable_here(object);
}

size_t objects_awaiting_finalization(void)
{
    return AO_load(&unfinalized);
}

struct annex *annex_new(void)
{
    struct annex *annex = GC_generic_malloc(ANNEX_BYTES, annex_kind);
    if (annex == NULL)
        return refused(ANNEX_BYTES);
    annex->slots = calloc(HELD, sizeof(ref));
    if (annex->slots == NULL)
        fail("calloc failed");
    return annex;
}

void annex_close(struct annex *annex)
{
    volatile ref *slots = annex->slots;
    for (size_t i = 0; i < HELD; i++)
        ref_follow(slots[i]);
    annex->slots = NULL;
    free((void *)slots);
}

ref ref_to(const struct object *object)
{
    return object ? (ref)object + (object->id & TAG_MASK) : 0;
}

struct object *ref_follow(ref reference)
{
    struct object *object = (struct object *)(reference & ~(ref)TAG_MASK);
    if (object == NULL)
        return NULL;
    object_check(object);
    if (ref_to(object) != reference)
        fail("%p was reused while reachable", (void *)object);
    return object;
}

ref edge_load(const struct object *object, size_t index)
{
    const volatile AO_t *edge = &object->words[index];
    if (object->kind != KIND_PROCEDURE)
        return AO_load_acquire(edge);

    /* The negated word keeps nothing alive: see it unchanged once the pointer is in hand. */
    for (;;) {
        volatile ref reference = -AO_load_acquire(edge);
        if (AO_load_acquire(edge) + reference == 0)
            return reference;
    }
}

void edge_store(struct object *object, size_t index, ref reference)
{
    volatile ref in_hand = reference;
    AO_store_release(&object->words[index], object->kind == KIND_PROCEDURE ? -in_hand : in_hand);
    GC_reachable_here(in_hand);
}

void edge_receive(struct object *object, size_t index, ref reference)
{
    volatile ref in_hand = reference;
    ref word = object->kind == KIND_PROCEDURE ? -in_hand : in_hand;
    int channel[2];
    if (pipe(channel) != 0 || write(channel[1], &word, sizeof word) != sizeof word ||
        read(channel[0], (void *)&object->words[index], sizeof word) != sizeof word)
        fail("reading from a pipe into %p failed: %m", (void *)object);
    close(channel[0]);
    close(channel[1]);
    GC_reachable_here(in_hand);
}
