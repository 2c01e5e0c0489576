#include "src/record/call_stacks.h"

#include "platform/memory.h"
#include "platform/process.h"
#include "platform/roots.h"
#include "src/base/alloc_lock.h"
#include "src/base/meta.h"
#include "src/base/table.h"
#include "src/base/vector.h"
#include "src/record/modules.h"
#include "src/runtime/thread.h"

#include <errno.h>

enum {
    MOST_STACKS = 1 << 20,
    WRAPPER_FRAMES = 3,   /* branches this near the call are always followed */
    FREE_BRANCHES = 4096, /* so are this many others, and then a few each millisecond */
    BRANCHES_A_MILLISECOND = 2,
    GUESS_BITS = 13,
};

/* The stack that follows `parent` as far as frame `depth`, and has `pc` there. */
struct fork {
    struct call_stack *parent;
    size_t depth;
    uintptr_t pc;
};

struct call_stack {
    struct fork fork;
    unsigned number, count;
    volatile unsigned compared; /* how many frames have a slot that can be relied on */
    uint32_t slots[TELLING_FRAMES];
    uintptr_t pcs[TELLING_FRAMES];
    struct call_frame frames[];
};

/* Readers take no lock, so a full one is replaced and never freed. */
struct fork_table {
    size_t mask;
    volatile AO_t stacks[];
};

static volatile AO_t forks;
/* The stack that was last found from such a place, after such another. */
static UNSCANNED volatile AO_t guesses[1 << GUESS_BITS];
static FAST_THREAD_LOCAL uintptr_t previous_place;
static struct table by_frames;
static struct vector stacks; /* of struct call_stack * */
static volatile AO_t branches, first_branch_time;

static uintptr_t mix(uintptr_t hash, uintptr_t word)
{
    return (hash ^ word) * GOLDEN_MULTIPLIER;
}

static size_t hash_of(struct fork fork)
{
    return mix((uintptr_t)fork.parent + fork.depth, fork.pc) >> 40;
}

ALWAYS_INLINE struct call_stack *follow(struct fork fork)
{
    struct fork_table *table = (struct fork_table *)AO_load_acquire(&forks);
    for (size_t i = hash_of(fork); table != NULL; i++) {
        /* Pairs with put(). */
        struct call_stack *stack = (void *)AO_load_acquire(&table->stacks[i & table->mask]);
        if (stack == NULL || (stack->fork.pc == fork.pc && stack->fork.parent == fork.parent &&
                              stack->fork.depth == fork.depth))
            return stack;
    }
    return NULL;
}

static void put(struct fork_table *table, const struct call_stack *stack)
{
    size_t i = hash_of(stack->fork);
    while (AO_load(&table->stacks[i & table->mask]) != 0)
        i++;
    AO_store_release(&table->stacks[i & table->mask], (AO_t)stack);
}

static bool make_room_for_fork(void)
{
    struct fork_table *old = (struct fork_table *)AO_load(&forks);
    if (old != NULL && 4 * stacks.count < old->mask)
        return true;
    size_t capacity = old ? 4 * (old->mask + 1) : 1024;
    struct fork_table *table = meta_alloc(sizeof *table + capacity * sizeof(AO_t));
    if (table == NULL)
        return false;
    table->mask = capacity - 1;
    VECTOR_FOR_EACH (&stacks, struct call_stack *, stack)
        if ((*stack)->fork.pc != 0)
            put(table, *stack);
    AO_store_release(&forks, (AO_t)table); /* pairs with follow() */
    return true;
}

static struct call_stack *add_stack(const struct os_frame *frames, size_t count)
{
    size_t bytes = sizeof(struct call_stack) + count * sizeof(struct call_frame);
    struct call_stack *stack = stacks.count < MOST_STACKS ? meta_alloc(bytes) : NULL;
    if (stack == NULL || !VECTOR_APPEND(&stacks, struct call_stack *, stack)) {
        meta_free(stack, bytes);
        return NULL;
    }
    stack->number = (unsigned)stacks.count;
    stack->count = (unsigned)count;
    for (size_t i = 0; i < count; i++)
        stack->frames[i] = (struct call_frame){frames[i].pc, module_at(frames[i].pc - 1)};
    unsigned i = 1;
    stack->pcs[0] = frames[0].pc;
    for (; i < min_size(count, TELLING_FRAMES) && frames[i].slot <= UINT32_MAX; i++) {
        stack->slots[i] = (uint32_t)frames[i].slot;
        stack->pcs[i] = frames[i].pc;
    }
    AO_int_store(&stack->compared, i);
    /* The last is repeated, so that all can be compared with no branch. */
    for (; i < TELLING_FRAMES; i++) {
        stack->slots[i] = stack->slots[i - 1];
        stack->pcs[i] = stack->pcs[i - 1];
    }
    return stack;
}

static struct call_stack *add_fork(struct fork fork, const struct os_frame *frames, size_t count)
{
    struct call_stack *parent = fork.parent, *stack = follow(fork);
    if (parent != NULL && (fork.depth >= count || frames[fork.depth].pc != fork.pc ||
                           frames[fork.depth].slot != parent->slots[fork.depth])) {
        /* A frame that varies in size has moved the slots beyond it. */
        AO_int_store(&parent->compared, (unsigned)min_size(parent->compared, fork.depth));
        return parent;
    }
    if (stack == NULL && make_room_for_fork() && (stack = add_stack(frames, count)) != NULL) {
        stack->fork = fork;
        put((struct fork_table *)AO_load(&forks), stack);
    }
    return stack;
}

static bool can_afford_branch(void)
{
    if (AO_load(&branches) == FREE_BRANCHES)
        AO_store(&first_branch_time, os_now());
    size_t surplus = excess(AO_load(&branches), FREE_BRANCHES);
    if (surplus > 0 &&
        surplus > (os_now() - AO_load(&first_branch_time)) / MILLISECOND * BRANCHES_A_MILLISECOND)
        return false;
    AO_fetch_and_add1(&branches);
    return true;
}

NOINLINE static unsigned learn(struct os_caller caller, struct fork fork, bool thrifty)
{
    if (thrifty && fork.depth >= WRAPPER_FRAMES && !can_afford_branch())
        return fork.parent->number;
    struct os_frame frames[MOST_FRAMES];
    size_t count = os_unwind(caller, frames, MOST_FRAMES);
    struct call_stack *stack;
    WITH_ALLOC_LOCK(stack = add_fork(fork, frames, count));
    return stack ? stack->number : 0;
}

/* A slot beyond a frame that has shrunk may lie past the end of the stack. */
NOINLINE static size_t readable_bytes_above(uintptr_t sp, size_t wanted)
{
    int saved_errno = errno;
    struct thread *self = this_thread;
    struct range own = {0};
    if (self != &absent_thread) {
        if (!range_holds(self->own_stack, sp))
            self->own_stack = os_stack_of(pthread_self(), sp);
        own = self->own_stack;
    }
    uintptr_t next_page = align_up(sp + 1, os_page_bytes());
    if (!range_holds(own, sp))
        own.high = sp + wanted <= next_page
                       ? next_page
                       : os_readable_end((struct range){next_page, sp + wanted});
    errno = saved_errno;
    return own.high - sp;
}

ALWAYS_INLINE uintptr_t word_above(struct os_caller caller, size_t slot)
{
    return *(const any_word *)(caller.sp + slot);
}

NOINLINE static unsigned walk_tree(struct os_caller caller, size_t readable, volatile AO_t *guess,
                                   bool thrifty)
{
    for (struct fork fork = {NULL, 0, caller.pc};;) {
        struct call_stack *stack = follow(fork);
        if (unlikely(stack == NULL))
            return learn(caller, fork, thrifty);
        size_t depth = fork.depth + 1, end = AO_int_load(&stack->compared);
        if (unlikely(stack->slots[end - 1] >= readable) && depth < end) {
            readable = readable_bytes_above(caller.sp, stack->slots[end - 1] + WORD_BYTES);
            while (end > depth && stack->slots[end - 1] >= readable)
                end--;
        }
        uintptr_t pc = 0;
        while (depth < end && (pc = word_above(caller, stack->slots[depth])) == stack->pcs[depth])
            depth++;
        if (depth >= end) {
            if (guess != NULL)
                AO_store_release(guess, (AO_t)stack); /* pairs with call_stack_find() */
            return stack->number;
        }
        fork = (struct fork){stack, depth, pc};
    }
}

ALWAYS_INLINE bool is_current(const struct call_stack *stack, struct os_caller caller)
{
    uintptr_t differences = stack->pcs[0] ^ caller.pc;
#pragma GCC unroll 16
    for (size_t depth = 1; depth < TELLING_FRAMES; depth++)
        differences |= word_above(caller, stack->slots[depth]) ^ stack->pcs[depth];
    return differences == 0;
}

/* The stack pointer and two innermost frames, of this call and the last, give the rest away. */
unsigned call_stack_find(struct os_caller caller, bool thrifty)
{
    struct range own = this_thread->own_stack;
    size_t readable = range_holds(own, caller.sp) ? own.high - caller.sp : 0;
    const struct call_stack *first = follow((struct fork){NULL, 0, caller.pc});
    if (unlikely(first == NULL || first->slots[1] >= readable))
        return walk_tree(caller, readable, NULL, thrifty);
    uintptr_t place = mix(caller.pc + (caller.sp << 20), word_above(caller, first->slots[1]));
    volatile AO_t *guess = &guesses[mix(place, previous_place >> 48) >> (64 - GUESS_BITS)];
    previous_place = place;
    const struct call_stack *stack = (const void *)AO_load_acquire(guess);
    if (likely(stack != NULL && stack->slots[TELLING_FRAMES - 1] < readable &&
               is_current(stack, caller)))
        return stack->number;
    return walk_tree(caller, readable, guess, thrifty);
}

static bool has_frames(const struct call_stack *stack, const struct os_frame *frames, size_t count)
{
    size_t same = 0;
    while (same < count && same < stack->count && stack->frames[same].pc == frames[same].pc)
        same++;
    return same == count && same == stack->count;
}

static struct call_stack *intern(const struct os_frame *frames, size_t count)
{
    uintptr_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = mix(key >> 29 | key << 35, frames[i].pc);
    struct call_stack *stack;
    for (key |= 1; (stack = table_find(&by_frames, key)) != NULL; key += 2)
        if (has_frames(stack, frames, count))
            return stack;
    if (table_make_room(&by_frames) && (stack = add_stack(frames, count)) != NULL)
        table_add(&by_frames, key, stack);
    return stack;
}

unsigned call_stack_unwind(struct os_caller caller)
{
    struct os_frame frames[MOST_FRAMES];
    size_t count = os_unwind(caller, frames, MOST_FRAMES);
    struct call_stack *stack;
    WITH_ALLOC_LOCK(stack = intern(frames, count));
    return stack ? stack->number : 0;
}

unsigned call_stacks_count(void)
{
    return (unsigned)stacks.count;
}

const struct call_frame *call_stack_frames(unsigned number, size_t *count)
{
    const struct call_stack *stack = VECTOR_ITEMS(&stacks, struct call_stack *)[number - 1];
    *count = stack->count;
    return stack->frames;
}
