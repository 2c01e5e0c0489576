/* debug.c - the allocators that record an origin and guard against overwrites. */
#include "src/api/allocation.h"

#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/allocate.h"
#include "src/collect/environment.h"
#include "src/mark/descriptor.h"
#include "src/runtime/finalizers.h"
#include "src/runtime/guards.h"

#define UNKNOWN_ORIGIN "unknown", 0

const size_t GC_debug_header_size = GUARD_HEADER_BYTES;

DEFINE_GETTER(debug_header_size, size_t, GUARD_HEADER_BYTES)
DEFINE_SETTING(find_leak, int, GC_find_leak)

void GC_debug_register_displacement(size_t offset)
{
    GC_register_displacement(offset);
    GC_register_displacement(offset + GUARD_HEADER_BYTES);
}

void *allocate_guarded(size_t bytes, unsigned kind, const char *file, int line)
{
    if (unlikely(!valid_displacements[GUARD_HEADER_BYTES]))
        GC_debug_register_displacement(0);
    char *start = allocate(add_sizes(bytes, GUARD_HEADER_BYTES + GUARD_TRAILER_BYTES), kind);
    struct origin origin = {file ? file : "unknown", line, false, bytes};
    struct cell cell;
    if (cell_find((uintptr_t)start, &cell) && guards_add(cell, origin))
        return start + GUARD_HEADER_BYTES;
    print(CHANNEL_ERROR, "gleaner: no memory for %zu bytes; returning NULL (%s:%d)\n", bytes,
          origin.file, line);
    GC_free(start);
    return NULL;
}

void *GC_debug_malloc(size_t bytes, const char *file, int line)
{
    return allocate_guarded(bytes, KIND_NORMAL, file, line);
}

void *GC_debug_malloc_atomic(size_t bytes, const char *file, int line)
{
    return allocate_guarded(bytes, KIND_POINTER_FREE, file, line);
}

void *GC_debug_malloc_uncollectable(size_t bytes, const char *file, int line)
{
    return allocate_guarded(bytes, KIND_UNCOLLECTABLE, file, line);
}

void *GC_debug_malloc_atomic_uncollectable(size_t bytes, const char *file, int line)
{
    return allocate_guarded(bytes, KIND_POINTER_FREE_UNCOLLECTABLE, file, line);
}

void *GC_debug_generic_or_special_malloc(size_t bytes, int kind, const char *file, int line)
{
    kind_named(kind, "GC_debug_generic_or_special_malloc");
    return allocate_guarded(bytes, (unsigned)kind, file, line);
}

DEFINE_ALIAS(GC_debug_malloc_stubborn, GC_debug_malloc);
DEFINE_ALIAS(GC_debug_malloc_ignore_off_page, GC_debug_malloc);
DEFINE_ALIAS(GC_debug_malloc_atomic_ignore_off_page, GC_debug_malloc_atomic);

char *GC_debug_strndup(const char *string, size_t limit, const char *file, int line)
{
    size_t length = strnlen(string, limit);
    return fill_string(GC_debug_malloc_atomic(length + 1, file, line), string, length);
}

char *GC_debug_strdup(const char *string, const char *file, int line)
{
    return string ? GC_debug_strndup(string, PTRDIFF_MAX, file, line) : NULL;
}

/* False for a plain object, which the plain calls will check in their turn. */
static bool find_guarded(void *object, struct cell *cell, struct origin *origin)
{
    return cell_find((uintptr_t)object, cell) &&
           cell->start + GUARD_HEADER_BYTES == (uintptr_t)object && guards_find(*cell, origin);
}

void GC_debug_free(void *object)
{
    struct cell cell;
    struct origin origin;
    if (!find_guarded(object, &cell, &origin)) {
        GC_free(object);
    } else if (origin.freed) {
        print_object("gleaner: GC_debug_free: freed a second time: ", cell);
    } else {
        /* As in libgc, a collection reclaims it, and so finds any write that came after. */
        finalizer_swap(cell, &(struct finalizer){0});
        guards_poison(cell);
        if (kind_is_uncollectable(cell.header->kind) || cell.header->kind >= BUILT_IN_KINDS ||
            (GC_find_leak && !client_settings.delay_debug_free))
            GC_free((void *)cell.start);
    }
}

void *GC_debug_realloc(void *object, size_t bytes, const char *file, int line)
{
    struct cell cell;
    struct origin origin;
    if (object == NULL)
        return GC_debug_malloc(bytes, file, line);
    if (!find_guarded(object, &cell, &origin))
        return GC_realloc(object, bytes);
    void *moved = bytes ? allocate_guarded(bytes, cell.header->kind, file, line) : NULL;
    if (moved != NULL)
        memcpy(moved, object, min_size(bytes, origin.bytes));
    if (moved != NULL || bytes == 0)
        GC_debug_free(object);
    return moved;
}

void *GC_debug_malloc_replacement(size_t bytes)
{
    return GC_debug_malloc(bytes, UNKNOWN_ORIGIN);
}

void *GC_debug_realloc_replacement(void *object, size_t bytes)
{
    return GC_debug_realloc(object, bytes, UNKNOWN_ORIGIN);
}
