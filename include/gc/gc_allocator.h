/* gc_allocator.h - allocators that let standard containers hold pointers to collectable objects.
 *
 *   gc_allocator<T>                  the storage is collectable, so the container itself must be
 *                                    in scanned memory, and need never be destroyed
 *   gc_allocator_ignore_off_page<T>  the same
 *   traceable_allocator<T>           the storage is a root until the container frees it, so the
 *                                    container may be anywhere
 *
 * They throw std::bad_alloc when memory runs out.  Under GC_NEW_ABORTS_ON_OOM, or where exceptions
 * are disabled, they end the program.  Storage is aligned to 16 bytes.
 */
#ifndef GC_ALLOCATOR_H
#define GC_ALLOCATOR_H

#include "gc.h"

#include <new>

#if defined(GC_NEW_ABORTS_ON_OOM) || !defined(__cpp_exceptions)
#define GC_ALLOCATOR_THROW_OR_ABORT() GC_abort_on_oom()
#else
#define GC_ALLOCATOR_THROW_OR_ABORT() throw std::bad_alloc()
#endif

/* The type of GC_is_ptr_free tells whether a T is known to hold no pointers. */
struct GC_true_type {
};
struct GC_false_type {
};

template <class T>
struct GC_type_traits {
    GC_false_type GC_is_ptr_free;
};

/* Declares, at global scope, that gc_allocator's storage for this type need not be scanned. */
#define GC_DECLARE_PTRFREE(type)                                                                   \
    template <>                                                                                    \
    struct GC_type_traits<type> {                                                                  \
        GC_true_type GC_is_ptr_free;                                                               \
    }

/* Programs declare other types themselves, so an addition here would be a redefinition there. */
GC_DECLARE_PTRFREE(char);
GC_DECLARE_PTRFREE(signed char);
GC_DECLARE_PTRFREE(unsigned char);
GC_DECLARE_PTRFREE(short);
GC_DECLARE_PTRFREE(unsigned short);
GC_DECLARE_PTRFREE(int);
GC_DECLARE_PTRFREE(unsigned);
GC_DECLARE_PTRFREE(long);
GC_DECLARE_PTRFREE(unsigned long);
GC_DECLARE_PTRFREE(float);
GC_DECLARE_PTRFREE(double);
GC_DECLARE_PTRFREE(long double);

/* Not for programs. */
namespace gleaner_detail
{

/* The two sources of storage. */
struct collectable {
    static void *allocate(size_t bytes, GC_false_type)
    {
        return GC_MALLOC(bytes);
    }

    static void *allocate(size_t bytes, GC_true_type)
    {
        return GC_MALLOC_ATOMIC(bytes);
    }
};

struct uncollectable {
    template <class PointerFree>
    static void *allocate(size_t bytes, PointerFree)
    {
        return GC_MALLOC_UNCOLLECTABLE(bytes);
    }
};

/* What an allocator has even if T is void.  Any instance can free what another allocated. */
template <template <class> class Family, class T>
struct allocator_types {
    using value_type = T;
    using pointer = T *;
    using const_pointer = const T *;
    using size_type = size_t;
    using difference_type = ptrdiff_t;

    template <class U>
    struct rebind {
        using other = Family<U>;
    };

    template <class U>
    friend bool operator==(const Family<T> &, const Family<U> &) noexcept
    {
        return true;
    }

    template <class U>
    friend bool operator!=(const Family<T> &, const Family<U> &) noexcept
    {
        return false;
    }
};

template <template <class> class Family, class T, class Source>
struct allocator_base : allocator_types<Family, T> {
    using reference = T &;
    using const_reference = const T &;

    T *allocate(size_t count, const void * = nullptr)
    {
        using pointer_free = decltype(GC_type_traits<T>::GC_is_ptr_free);
        void *storage = Source::allocate(GC_array_bytes_(count, sizeof(T)), pointer_free());
        if (!storage)
            GC_ALLOCATOR_THROW_OR_ABORT();
        return static_cast<T *>(storage);
    }

    void deallocate(T *storage, size_t) noexcept
    {
        GC_FREE(storage);
    }

    size_t max_size() const noexcept
    {
        return ~size_t() / sizeof(T);
    }

    T *address(T &value) const noexcept
    {
        return __builtin_addressof(value);
    }

    const T *address(const T &value) const noexcept
    {
        return __builtin_addressof(value);
    }

    /* Forwarding lets containers move their elements and hold ones that cannot be copied. */
    template <class U, class... Arguments>
    void construct(U *place, Arguments &&...arguments)
    {
        ::new (const_cast<void *>(static_cast<const void *>(place)))
            U(static_cast<Arguments &&>(arguments)...);
    }

    template <class U>
    void destroy(U *object)
    {
        object->~U();
    }
};

template <template <class> class Family, class Source>
struct allocator_base<Family, void, Source> : allocator_types<Family, void> {
};

} /* namespace gleaner_detail */

/* Collectable storage, scanned unless T is declared pointer-free. */
template <class T>
class gc_allocator
    : public gleaner_detail::allocator_base<gc_allocator, T, gleaner_detail::collectable>
{
public:
    gc_allocator() = default;

    template <class U>
    gc_allocator(const gc_allocator<U> &) noexcept
    {
    }
};

/* The same as gc_allocator: a pointer to any page keeps a large object. */
template <class T>
class gc_allocator_ignore_off_page
    : public gleaner_detail::allocator_base<gc_allocator_ignore_off_page, T,
                                            gleaner_detail::collectable>
{
public:
    gc_allocator_ignore_off_page() = default;

    template <class U>
    gc_allocator_ignore_off_page(const gc_allocator_ignore_off_page<U> &) noexcept
    {
    }
};

/* Scanned storage that lives until it is deallocated. */
template <class T>
class traceable_allocator
    : public gleaner_detail::allocator_base<traceable_allocator, T, gleaner_detail::uncollectable>
{
public:
    traceable_allocator() = default;

    template <class U>
    traceable_allocator(const traceable_allocator<U> &) noexcept
    {
    }
};

#endif
