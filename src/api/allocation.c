/* allocation.c - allocating, resizing and freeing, and asking about objects. */
#include "src/api/allocation.h"

#include "src/api/setting.h"
#include "src/base/message.h"
#include "src/collect/allocate.h"
#include "src/collect/observer.h"
#include "src/collect/release.h"
#include "src/collect/startup.h"
#include "src/record/sampler.h"

#include <errno.h>
#include <gc/gc_inline.h>
#include <stdlib.h>

void *GC_malloc(size_t bytes)
{
    return allocate(bytes, KIND_NORMAL);
}

void *GC_malloc_atomic(size_t bytes)
{
    return allocate(bytes, KIND_POINTER_FREE);
}

void *GC_malloc_uncollectable(size_t bytes)
{
    return allocate(bytes, KIND_UNCOLLECTABLE);
}

void *GC_malloc_atomic_uncollectable(size_t bytes)
{
    return allocate(bytes, KIND_POINTER_FREE_UNCOLLECTABLE);
}

static unsigned checked_kind(int kind)
{
    if (unlikely((unsigned)kind >= kind_count))
        kind_named(kind, "GC_generic_malloc");
    return (unsigned)kind;
}

void *GC_generic_malloc(size_t bytes, int kind)
{
    return allocate(bytes, checked_kind(kind));
}

/* Any address inside an object keeps it, and there is no global free list, so these are the same.
 */
DEFINE_ALIAS(GC_malloc_stubborn, GC_malloc);
DEFINE_ALIAS(GC_malloc_ignore_off_page, GC_malloc);
DEFINE_ALIAS(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);
DEFINE_ALIAS(GC_generic_malloc_ignore_off_page, GC_generic_malloc);
DEFINE_ALIAS(GC_generic_malloc_uncollectable, GC_generic_malloc);
DEFINE_ALIAS(GC_generic_or_special_malloc, GC_generic_malloc);
DEFINE_ALIAS(GC_malloc_kind, GC_generic_malloc);
DEFINE_ALIAS(GC_malloc_kind_global, GC_generic_malloc);

void GC_generic_malloc_many(size_t bytes, int kind, void **list)
{
    allocate_batch(bytes, checked_kind(kind), list);
}

void *GC_malloc_many(size_t bytes)
{
    void *list = NULL;
    collector_enter();
    allocate_batch(padded(bytes), KIND_NORMAL, &list);
    return list;
}

static bool is_power_of_two(size_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

void *GC_memalign(size_t alignment, size_t bytes)
{
    if (alignment <= GRANULE_BYTES)
        return GC_malloc(bytes);
    if (is_power_of_two(alignment)) {
        void *object = allocate_aligned(bytes, KIND_NORMAL, alignment);
        if (observer_samples)
            sampler_note_object(object, false, OS_CALLER);
        return object;
    }
    warn("GC_memalign: the alignment, %lu, is not a power of two", alignment);
    errno = EINVAL;
    return NULL;
}

int GC_posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *object = GC_memalign(alignment, bytes);
    if (object == NULL)
        return ENOMEM;
    *result = object;
    return 0;
}

char *GC_strndup(const char *string, size_t limit)
{
    size_t length = strnlen(string, limit);
    return fill_string(GC_malloc_atomic(length + 1), string, length);
}

char *GC_strdup(const char *string)
{
    return string ? GC_strndup(string, PTRDIFF_MAX) : NULL;
}

void *GC_realloc(void *object, size_t bytes)
{
    return object ? reallocate(object, bytes) : GC_malloc(bytes);
}

void GC_free(void *object)
{
    if (object != NULL)
        release(object);
}

void *GC_base(void *address)
{
    struct cell cell;
    bool found = cell_find_allocated((uintptr_t)address, &cell);
    return found && (uintptr_t)address - cell.start < cell_bytes(cell) ? (void *)cell.start : NULL;
}

int GC_is_heap_ptr(const void *address)
{
    struct cell cell;
    return cell_find((uintptr_t)address, &cell);
}

size_t GC_size(const void *object)
{
    struct cell cell;
    return cell_find((uintptr_t)object, &cell) ? cell_bytes(cell) : 0;
}

int GC_get_kind_and_size(const void *object, size_t *bytes)
{
    struct cell cell;
    if (!cell_find((uintptr_t)object, &cell))
        fatal("GC_get_kind_and_size(%p): the address is in no object", object);
    if (bytes != NULL)
        *bytes = cell_bytes(cell);
    return cell.header->kind;
}

size_t GC_get_size_map_at(int bytes)
{
    const int largest_in_libgcs_map = 2048;
    collector_enter();
    if (bytes < 0 || bytes > largest_in_libgcs_map)
        return SIZE_MAX;
    return size_classes.shapes[size_class_of(padded((size_t)bytes))].cell_bytes;
}

DEFINE_LOCKED_SETTING(oom_fn, GC_oom_func, GC_oom_fn)

void GC_abort_on_oom(void)
{
    print(CHANNEL_ERROR, "gleaner: insufficient memory for the allocation\n");
    messages.on_abort(NULL);
    exit(EXIT_FAILURE);
}
