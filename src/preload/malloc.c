/* malloc.c - the malloc family, with glibc's behaviour where the standards leave room. */
#include "platform/memory.h"
#include "src/preload/blocks.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

void free_sized(void *block, size_t bytes);
void free_aligned_sized(void *block, size_t alignment, size_t bytes);

void *malloc(size_t bytes)
{
    void *block = block_try_allocate(bytes);
    return likely(block != NULL) ? block : block_allocate(bytes, OS_CALLER);
}

void free(void *block)
{
    block_free(block);
}

void free_sized(void *block, size_t bytes)
{
    (void)bytes;
    free(block);
}

void free_aligned_sized(void *block, size_t alignment, size_t bytes)
{
    (void)alignment, (void)bytes;
    free(block);
}

static size_t product(size_t count, size_t bytes)
{
    size_t total;
    return __builtin_mul_overflow(count, bytes, &total) ? SIZE_MAX : total;
}

void *calloc(size_t count, size_t bytes)
{
    bytes = product(count, bytes);
    void *block = block_try_allocate(bytes);
    if (unlikely(block == NULL))
        return block_allocate_zeroed(bytes, OS_CALLER);
    clear_granules((uintptr_t)block, align_up(bytes, GRANULE_BYTES));
    return block;
}

ALWAYS_INLINE void *resize(void *block, size_t bytes, struct os_caller caller)
{
    if (block == NULL)
        return (block = block_try_allocate(bytes)) ? block : block_allocate(bytes, caller);
    if (likely(bytes != 0))
        return block_resize(block, bytes, caller);
    free(block);
    return NULL;
}

void *realloc(void *block, size_t bytes)
{
    return resize(block, bytes, OS_CALLER);
}

void *reallocarray(void *block, size_t count, size_t bytes)
{
    return resize(block, product(count, bytes), OS_CALLER);
}

/* Any alignment is rounded up to a power of two. */
void *memalign(size_t alignment, size_t bytes)
{
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    size_t rounded = alignment > 1 ? (size_t)2 << highest_bit(alignment - 1) : 1;
    return block_allocate_aligned(bytes, rounded, OS_CALLER);
}

int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0)
        return EINVAL;
    int saved_errno = errno;
    void *block = block_allocate_aligned(bytes, alignment, OS_CALLER);
    errno = saved_errno;
    if (block == NULL)
        return ENOMEM;
    *result = block;
    return 0;
}

void *valloc(size_t bytes)
{
    return block_allocate_aligned(bytes, os_page_bytes(), OS_CALLER);
}

void *pvalloc(size_t bytes)
{
    size_t page = os_page_bytes();
    return block_allocate_aligned(align_down(add_sizes(bytes, page - 1), page), page, OS_CALLER);
}

size_t malloc_usable_size(void *block)
{
    return block ? block_usable_bytes(block) : 0;
}

#define ALSO_NAMED(name, function, ...)                                                            \
    extern __typeof__(function)(name) __attribute__((alias(#function), nothrow, leaf, __VA_ARGS__))

ALSO_NAMED(aligned_alloc, memalign, malloc);
ALSO_NAMED(cfree, free, used);
ALSO_NAMED(__libc_malloc, malloc, malloc);
ALSO_NAMED(__libc_free, free, used);
ALSO_NAMED(__libc_calloc, calloc, malloc);
ALSO_NAMED(__libc_realloc, realloc, used);
ALSO_NAMED(__libc_memalign, memalign, malloc);
ALSO_NAMED(__libc_valloc, valloc, malloc);
ALSO_NAMED(__libc_pvalloc, pvalloc, malloc);
