#include "src/heap/kind.h"

#include "src/base/message.h"

struct kind kinds[MAX_KINDS] = {
    [KIND_POINTER_FREE] = {0},
    [KIND_NORMAL] = {.adds_size = true, .cleared = true},
    [KIND_UNCOLLECTABLE] = {.adds_size = true, .cleared = true},
    [KIND_POINTER_FREE_UNCOLLECTABLE] = {0},
};
unsigned kind_count = BUILT_IN_KINDS;

unsigned kind_add(struct kind kind)
{
    if (kind_count == MAX_KINDS)
        fatal("GC_new_kind: there can be no more than %d kinds of object", MAX_KINDS);
    /* What is scanned must not start with stale pointers, whatever the client asked for. */
    kind.cleared |= kind.descriptor != 0 || kind.adds_size;
    kinds[kind_count] = kind;
    return kind_count++;
}

struct kind *kind_named(int number, const char *call)
{
    if ((unsigned)number >= kind_count)
        fatal("%s: there is no kind %d; GC_new_kind makes them", call, number);
    return &kinds[number];
}
