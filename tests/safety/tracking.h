/* tracking.h - for tests of the collections that rely on the kernel's record of writes.
 *
 * Mortals are watched by a finalizer and a link each, so their deaths can be counted without the
 * full collections that garbage.h makes.  Holders are objects of one kind, each with one slot.
 */
#ifndef TESTS_SAFETY_TRACKING_H
#define TESTS_SAFETY_TRACKING_H

#include "tests/safety/holding.h"

#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/gleaner.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, HOLDER_BYTES = 256, LARGE_HOLDER_BYTES = 40 << 10 };

enum holder_kind {
    NORMAL,
    UNCOLLECTABLE,
    TYPED,
    TYPED_ARRAY,
    LARGE,
    OUTSIDE, /* its mark procedure finds the slot in memory from malloc */
    BATCHED,
    HOLDER_KINDS
};

struct holder {
    void *next;
    void *slot;
    void **outside;
};

/* Both arrays are in memory that is not scanned. */
static void **mortal_links;
static void *volatile **holder_slots;

static int mortals_finalized;
static void *volatile first_holder;

static inline struct gleaner_stats statistics(void)
{
    struct gleaner_stats stats;
    gleaner_get_stats(&stats);
    return stats;
}

/* Asks in a child, so that each test still starts with an uninitialized collector. */
static inline void skip_all_unless_writes_are_tracked(void)
{
    unsetenv("GLEANER_GENERATIONAL");
    unsetenv("GC_ENABLE_INCREMENTAL");
    unsetenv("GC_DISABLE_INCREMENTAL");
    unsetenv("GC_PAUSE_TIME_TARGET");
    pid_t child = fork();
    if (child == 0)
        _exit(statistics().tracks_writes ? EXIT_SUCCESS : EXIT_SKIPPED);
    if (await_child(child) != EXIT_SKIPPED)
        return;
    puts("skipped: writes cannot be tracked; that takes Linux 6.7, userfaultfd and no seccomp");
    exit(EXIT_SKIPPED);
}

/* Returns the descriptor of the collector's userfaultfd. */
static inline int find_tracker(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        char path[32], target[64] = "";
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "[userfaultfd]"))
            return descriptor;
    }
    ck_abort_msg("the collector has no userfaultfd");
    return -1;
}

/* Mortals */

static inline void count_finalized(void *object, void *unused)
{
    (void)object, (void)unused;
    mortals_finalized++;
}

/* Any earlier mortals must have died. */
__attribute__((unused)) static NOINLINE void fill_parcel_with_mortals(void)
{
    mortal_links = calloc(WATCHED, sizeof *mortal_links);
    mortals_finalized = 0;
    for (int i = 0; i < WATCHED; i++) {
        parcel[i] = mortal_links[i] = GC_malloc(40);
        GC_register_finalizer_no_order(parcel[i], count_finalized, NULL, NULL, NULL);
        GC_general_register_disappearing_link(&mortal_links[i], parcel[i]);
    }
}

static inline int mortal_links_cleared(void)
{
    int cleared = 0;
    for (int i = 0; i < WATCHED; i++)
        cleared += mortal_links[i] == NULL;
    return cleared;
}

#define assert_mortals_live()                                                                      \
    do {                                                                                           \
        GC_invoke_finalizers();                                                                    \
        ck_assert_int_eq(mortals_finalized, 0);                                                    \
        ck_assert_int_eq(mortal_links_cleared(), 0);                                               \
    } while (0)

#define assert_mortals_dead()                                                                      \
    do {                                                                                           \
        GC_invoke_finalizers();                                                                    \
        ck_assert_int_ge(mortals_finalized, NEARLY_ALL);                                           \
        ck_assert_int_ge(mortal_links_cleared(), NEARLY_ALL);                                      \
    } while (0)

/* Holders */

static inline struct GC_ms_entry *mark_outside(GC_word *address, struct GC_ms_entry *top,
                                               struct GC_ms_entry *limit, GC_word unused)
{
    const struct holder *holder = (struct holder *)address;
    (void)unused;
    if (holder->outside != NULL)
        top = GC_MARK_AND_PUSH(*holder->outside, top, limit, (void **)address);
    return GC_MARK_AND_PUSH(holder->next, top, limit, (void **)address);
}

static inline int new_procedure_kind(GC_mark_proc procedure)
{
    return (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(procedure), 0), 0, 1);
}

static inline struct holder *new_outside_holder(void)
{
    static int kind;
    if (kind == 0)
        kind = new_procedure_kind(mark_outside);
    struct holder *holder = GC_generic_malloc(HOLDER_BYTES, kind);
    holder->outside = calloc(1, sizeof *holder->outside);
    return holder;
}

static inline struct holder *new_batched_holder(void)
{
    static struct holder *batch;
    struct holder *holder = batch ? batch : GC_malloc_many(HOLDER_BYTES);
    batch = holder->next;
    return holder;
}

/* In an array or a large object, the holder is pages away from the start. */
static inline struct holder *new_holder(enum holder_kind kind)
{
    const size_t many = LARGE_HOLDER_BYTES / sizeof(struct holder);
    const GC_word first_two_words = 3;
    switch (kind) {
    case UNCOLLECTABLE:
        return GC_malloc_uncollectable(HOLDER_BYTES);
    case TYPED:
        return GC_malloc_explicitly_typed(HOLDER_BYTES, GC_make_descriptor(&first_two_words, 2));
    case TYPED_ARRAY:
        return (struct holder *)GC_calloc_explicitly_typed(
                   many, sizeof(struct holder), GC_make_descriptor(&first_two_words, 2)) +
               many / 2;
    case LARGE:
        return (struct holder *)GC_malloc(LARGE_HOLDER_BYTES) + many / 2;
    case OUTSIDE:
        return new_outside_holder();
    case BATCHED:
        return new_batched_holder();
    default:
        return GC_malloc(HOLDER_BYTES);
    }
}

/* Chains WATCHED holders in front of `rest`.  From here on, only the test collects. */
__attribute__((unused)) static NOINLINE void make_holders(enum holder_kind kind, void *rest)
{
    GC_INIT();
    GC_set_disable_automatic_collection(true);
    holder_slots = calloc(WATCHED, sizeof *holder_slots);
    first_holder = rest;
    for (int i = 0; i < WATCHED; i++) {
        struct holder *holder = new_holder(kind);
        holder->next = first_holder;
        holder_slots[i] = kind == OUTSIDE ? holder->outside : &holder->slot;
        first_holder = holder;
    }
}

__attribute__((unused)) static NOINLINE void move_parcel_to_holders(void)
{
    for (int i = 0; i < WATCHED; i++)
        *holder_slots[i] = parcel[i];
    drop(parcel);
}

static inline void empty_holders(void)
{
    for (int i = 0; i < WATCHED; i++)
        *holder_slots[i] = NULL;
}

/* The kernel makes the stores, as it reads from a pipe. */
__attribute__((unused)) static NOINLINE void pipe_parcel_to_holders(void)
{
    int channel[2];
    ck_assert_int_eq(pipe(channel), 0);
    ck_assert_int_eq(write(channel[1], (void *)parcel, sizeof parcel), sizeof parcel);
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(read(channel[0], (void *)holder_slots[i], sizeof(void *)), sizeof(void *));
    close(channel[0]);
    close(channel[1]);
    drop(parcel);
}

#endif
