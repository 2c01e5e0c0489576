#include "src/runtime/guards.h"

#include "src/base/address_map.h"
#include "src/base/message.h"
#include "src/heap/kind.h"

#include <stdio.h>
#include <string.h>

enum { GUARD_BYTE = 0xa7 };

static struct address_map origins = {.value_bytes = sizeof(struct origin)};
static volatile unsigned found_damage; /* unordered: it publishes nothing else */

static uint8_t *trailer_of(uintptr_t start, const struct origin *origin)
{
    return (uint8_t *)start + GUARD_HEADER_BYTES + origin->bytes;
}

static size_t leading_bytes(const struct origin *origin)
{
    return GUARD_HEADER_BYTES + (origin->freed ? origin->bytes : 0);
}

static void paint(uintptr_t start, const struct origin *origin)
{
    memset((void *)start, GUARD_BYTE, leading_bytes(origin));
    memset(trailer_of(start, origin), GUARD_BYTE, GUARD_TRAILER_BYTES);
}

bool guards_add(struct cell cell, struct origin origin)
{
    bool is_new;
    paint(cell.start, &origin);
    cell_annotate(cell);
    address_lock(cell.start);
    struct origin *entry = address_map_obtain(&origins, cell.start, &is_new);
    if (entry != NULL)
        *entry = origin;
    address_unlock(cell.start);
    return entry != NULL;
}

bool guards_find(struct cell cell, struct origin *origin)
{
    address_lock(cell.start);
    const struct origin *entry = address_map_find(&origins, cell.start);
    if (entry != NULL)
        *origin = *entry;
    address_unlock(cell.start);
    return entry != NULL;
}

static const uint8_t *first_damaged(const uint8_t *guard, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (guard[i] != GUARD_BYTE)
            return guard + i;
    return NULL;
}

static void check(uintptr_t start, const struct origin *origin)
{
    const uint8_t *damaged = first_damaged((const uint8_t *)start, leading_bytes(origin));
    if (damaged == NULL)
        damaged = first_damaged(trailer_of(start, origin), GUARD_TRAILER_BYTES);
    if (damaged == NULL)
        return;
    print(CHANNEL_ERROR,
          "gleaner: smashed memory at %p, in or near the %zu-byte object %p (%s:%d)\n",
          (const void *)damaged, origin->bytes, (void *)(start + GUARD_HEADER_BYTES), origin->file,
          origin->line);
    paint(start, origin); /* so that each overwrite is reported once */
    AO_int_store(&found_damage, true);
}

bool guards_were_freed(struct cell cell)
{
    struct origin origin;
    return guards_find(cell, &origin) && origin.freed;
}

void guards_poison(struct cell cell)
{
    address_lock(cell.start);
    struct origin *origin = address_map_find(&origins, cell.start);
    if (origin != NULL) {
        check(cell.start, origin);
        origin->freed = true;
        paint(cell.start, origin);
    }
    address_unlock(cell.start);
}

void guards_remove(struct cell cell)
{
    address_lock(cell.start);
    const struct origin *origin = address_map_find(&origins, cell.start);
    if (origin != NULL) {
        check(cell.start, origin);
        address_map_remove(&origins, cell.start);
    }
    address_unlock(cell.start);
}

static bool check_and_keep_if_alive(uintptr_t start, void *origin, void *unused)
{
    (void)unused;
    check(start, origin);
    return address_survives(start);
}

void guards_check_all(void)
{
    address_map_filter(&origins, check_and_keep_if_alive, NULL);
}

bool guards_found_damage(void)
{
    return AO_int_compare_and_swap(&found_damage, true, false);
}

void print_object(const char *prefix, struct cell cell)
{
    static const char *const names[BUILT_IN_KINDS] = {"pointer-free", "normal", "uncollectable",
                                                      "pointer-free uncollectable"};
    struct origin origin;
    bool guarded = guards_find(cell, &origin);
    void *object = (void *)(cell.start + (guarded ? GUARD_HEADER_BYTES : 0));
    unsigned kind = cell.header->kind;
    char type[GC_TYPE_DESCR_LEN + 1] = "";
    if (kinds[kind].describe != NULL)
        kinds[kind].describe(object, type);
    else if (kind < BUILT_IN_KINDS)
        snprintf(type, sizeof type, "%s", names[kind]);
    else
        snprintf(type, sizeof type, "kind %u", kind);

    if (guarded)
        print(CHANNEL_ERROR, "%s%p (%s:%d, %zu bytes, %s)\n", prefix, object, origin.file,
              origin.line, origin.bytes, type);
    else
        print(CHANNEL_ERROR, "%s%p (at most %zu bytes, %s)\n", prefix, object, cell_bytes(cell),
              type);
}
