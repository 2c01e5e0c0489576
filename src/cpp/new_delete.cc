/* new_delete.cc - libgccpp: the global operators new and delete, on uncollectable objects.
 *
 * Job:       make whatever a program allocates with plain new a root, so that it can hold pointers
 *            to collectable objects.
 * Invariant: every form of new returns the start of an object, or for an over-aligned type an
 *            address inside one; every form of delete frees what the matching new returned.
 */
#include <gc/gc.h>
#include <gc/gc_tiny_fl.h>

#include <algorithm>
#include <cstdint>
#include <new>

/* <new> declares the operators with default visibility, so they are exported. */

void *operator new(std::size_t bytes)
{
    for (;;) {
        if (void *object = GC_malloc_uncollectable(bytes))
            return object;
        std::new_handler make_room = std::get_new_handler();
        if (!make_room)
            throw std::bad_alloc();
        make_room();
    }
}

void operator delete(void *object) noexcept
{
    GC_free(object);
}

/* GC_memalign's objects are collectable, so this pads an uncollectable one.  The word before the
 * result holds the object's start; rounding up from a granule boundary always leaves room for it.
 */
void *operator new(std::size_t bytes, std::align_val_t alignment)
{
    std::size_t step = std::max<std::size_t>(static_cast<std::size_t>(alignment), GC_GRANULE_BYTES);
    std::size_t padded;
    if (__builtin_add_overflow(std::max<std::size_t>(bytes, 1), step, &padded))
        throw std::bad_alloc();

    void *start = operator new(padded);
    std::size_t skipped = step - reinterpret_cast<std::uintptr_t>(start) % step;
    void *object = static_cast<char *>(start) + skipped;
    static_cast<void **>(object)[-1] = start;
    return object;
}

void operator delete(void *object, std::align_val_t) noexcept
{
    if (object)
        operator delete(static_cast<void **>(object)[-1]);
}

/* The other forms reduce to those four, as the standard specifies. */

void *operator new[](std::size_t bytes)
{
    return operator new(bytes);
}

void *operator new(std::size_t bytes, const std::nothrow_t &) noexcept
{
    try {
        return operator new(bytes);
    } catch (...) {
        return nullptr;
    }
}

void *operator new[](std::size_t bytes, const std::nothrow_t &) noexcept
{
    try {
        return operator new[](bytes);
    } catch (...) {
        return nullptr;
    }
}

void operator delete[](void *object) noexcept
{
    operator delete(object);
}

void operator delete(void *object, std::size_t) noexcept
{
    operator delete(object);
}

void operator delete(void *object, const std::nothrow_t &) noexcept
{
    operator delete(object);
}

void operator delete[](void *object, std::size_t) noexcept
{
    operator delete[](object);
}

void operator delete[](void *object, const std::nothrow_t &) noexcept
{
    operator delete[](object);
}

void *operator new[](std::size_t bytes, std::align_val_t alignment)
{
    return operator new(bytes, alignment);
}

void *operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t &) noexcept
{
    try {
        return operator new(bytes, alignment);
    } catch (...) {
        return nullptr;
    }
}

void *operator new[](std::size_t bytes, std::align_val_t alignment, const std::nothrow_t &) noexcept
{
    try {
        return operator new[](bytes, alignment);
    } catch (...) {
        return nullptr;
    }
}

void operator delete[](void *object, std::align_val_t alignment) noexcept
{
    operator delete(object, alignment);
}

void operator delete(void *object, std::size_t, std::align_val_t alignment) noexcept
{
    operator delete(object, alignment);
}

void operator delete(void *object, std::align_val_t alignment, const std::nothrow_t &) noexcept
{
    operator delete(object, alignment);
}

void operator delete[](void *object, std::size_t, std::align_val_t alignment) noexcept
{
    operator delete[](object, alignment);
}

void operator delete[](void *object, std::align_val_t alignment, const std::nothrow_t &) noexcept
{
    operator delete[](object, alignment);
}
