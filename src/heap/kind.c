#include "src/heap/kind.h"

#include "src/base/message.h"

struct kind kinds[MAX_KINDS] = {
    [KIND_POINTER_FREE] = {0},
    [KIND_NORMAL] = {.adds_size = true, .cleared = true},
    [KIND_UNCOLLECTABLE] = {.adds_size = true, .cleared = true},
    [KIND_POINTER_FREE_UNCOLLECTABLE] = {0},
};

static unsigned count = BUILT_IN_KINDS;

unsigned kind_add(struct kind kind)
{
    if (count == MAX_KINDS)
        fatal("GC_new_kind: there can be no more than %d kinds of object", MAX_KINDS);
    /* What is scanned must not start with stale pointers, whatever the client asked for. */
    kind.cleared |= kind.descriptor != 0 || kind.adds_size;
    kinds[count] = kind;
    return count++;
}

unsigned kind_count(void)
{
    return count;
}

struct kind *kind_named(int number, const char *call)
{
    if ((unsigned)number >= count)
        fatal("%s: there is no kind %d; GC_new_kind makes them", call, number);
    return &kinds[number];
}
