/* gc_cpp.h - allocate C++ objects in the collected heap.
 *
 *     struct node : gc { ... };            // new node is collectable
 *     struct file : gc_cleanup { ... };    // and the collector runs this one's destructor
 *     int **table = new (GC) int *[100];   // any other type takes a placement
 *
 * Plain new of other types uses malloc, whose memory is not scanned, unless the program links
 * libgccpp; then it makes uncollectable objects.  Only those may be given to the global delete.
 * Objects are aligned to 16 bytes.
 *
 * When memory runs out, new throws std::bad_alloc through libgccpp or libgctba.  These switches,
 * defined before this header, change that and more:
 *   GC_INCLUDE_NEW           throw from here, so that neither library is needed
 *   GC_NEW_ABORTS_ON_OOM     end the program instead of throwing
 *   GC_NAMESPACE             put the classes and placements in namespace boehmgc
 *   GC_NAME_CONFLICT         leave out the placement GC, whose name X11 uses; write UseGC
 *   GC_ATOMIC_UNCOLLECTABLE  add the placement PointerFreeNoGC
 *   GC_NO_FINALIZATION       register no clean-ups
 *   GC_NO_OPERATOR_NEW_ARRAY leave out the array forms
 */
#ifndef GC_CPP_H
#define GC_CPP_H

#include "gc.h"

/* Throws std::bad_alloc. */
GC_API void GC_throw_bad_alloc();

#if defined(GC_NEW_ABORTS_ON_OOM) || defined(_LIBCPP_NO_EXCEPTIONS)
#define GC_NEW_FAILED_() GC_abort_on_oom()
#elif defined(GC_INCLUDE_NEW)
#include <new>
#define GC_NEW_FAILED_() throw std::bad_alloc()
#else
#define GC_NEW_FAILED_() GC_throw_bad_alloc()
#endif

/* Fails as new does if an allocator's result is null. */
#define GC_OP_NEW_OOM_CHECK(object) ((object) ? (void)0 : GC_NEW_FAILED_())

/* Programs test these to learn which operators exist. */
#define GC_PLACEMENT_DELETE
#if !defined(GC_NO_OPERATOR_NEW_ARRAY) && !defined(GC_OPERATOR_NEW_ARRAY)
#define GC_OPERATOR_NEW_ARRAY
#endif

/* The calling convention of a clean-up function. */
#define GC_cdecl GC_CALLBACK

/* GC_NS_QUALIFY spells one of this header's names, with or without GC_NAMESPACE. */
#ifdef GC_NAMESPACE
#define GC_NS_QUALIFY(name) boehmgc::name
namespace boehmgc
{
#else
#define GC_NS_QUALIFY(name) name
#endif

/* What kind of object `new (placement) T` makes. */
enum GCPlacement {
    UseGC, /* collectable and scanned */
#ifndef GC_NAME_CONFLICT
    GC = UseGC,
#endif
    NoGC,          /* scanned, and lives until it is deleted */
    PointerFreeGC, /* collectable, and not scanned */
#ifdef GC_ATOMIC_UNCOLLECTABLE
    PointerFreeNoGC, /* not scanned, and lives until it is deleted */
#endif
};

/* A finalizer for `::new (UseGC, cleanup, data) T`. */
extern "C" typedef void (*GCCleanUpFunc)(void *object, void *data);

/* A base class that makes new allocate collectable objects.  They may also be deleted. */
class gc
{
public:
    static void *operator new(size_t bytes)
    {
        return operator new(bytes, UseGC);
    }

    static void *operator new(size_t bytes, GCPlacement placement)
    {
        void *object = GC_allocate_(bytes, placement);
        GC_OP_NEW_OOM_CHECK(object);
        return object;
    }

    /* The forms above would hide the standard placement form. */
    static void *operator new(size_t, void *place) noexcept
    {
        return place;
    }

    static void operator delete(void *object) noexcept
    {
        GC_FREE(object);
    }

    /* The compiler calls these two when a constructor throws. */
    static void operator delete(void *object, GCPlacement) noexcept
    {
        GC_FREE(object);
    }

    static void operator delete(void *, void *) noexcept
    {
    }

#ifdef GC_OPERATOR_NEW_ARRAY
    /* The same six for arrays. */
    static void *operator new[](size_t bytes)
    {
        return operator new(bytes, UseGC);
    }

    static void *operator new[](size_t bytes, GCPlacement placement)
    {
        return operator new(bytes, placement);
    }

    static void *operator new[](size_t, void *place) noexcept
    {
        return place;
    }

    static void operator delete[](void *array) noexcept
    {
        GC_FREE(array);
    }

    static void operator delete[](void *array, GCPlacement) noexcept
    {
        GC_FREE(array);
    }

    static void operator delete[](void *, void *) noexcept
    {
    }
#endif

private:
    static void *GC_allocate_(size_t bytes, GCPlacement placement)
    {
        if (placement == UseGC)
            return GC_MALLOC(bytes);
        if (placement == PointerFreeGC)
            return GC_MALLOC_ATOMIC(bytes);
#ifdef GC_ATOMIC_UNCOLLECTABLE
        if (placement == PointerFreeNoGC)
            return GC_MALLOC_ATOMIC_UNCOLLECTABLE(bytes);
#endif
        return GC_MALLOC_UNCOLLECTABLE(bytes);
    }
};

/* A base class whose destructor runs when the collector finds the object unreachable.  Destructors
 * are ordered as by GC_register_finalizer_ignore_self.  A heap object has one finalizer, so of
 * several instances in it, as in an array, only the first to be constructed is destroyed. */
class gc_cleanup : virtual public gc
{
public:
    gc_cleanup()
    {
        void *start = GC_finalizable_start_();
        if (!start)
            return;

        /* The finalizer's data is an offset, since a pointer would keep the object alive. */
        GC_word offset = reinterpret_cast<GC_word>(this) - reinterpret_cast<GC_word>(start);
        GC_finalization_proc earlier = nullptr;
        void *earlier_data = nullptr;
        GC_register_finalizer_ignore_self(start, GC_destroy_, reinterpret_cast<void *>(offset),
                                          &earlier, &earlier_data);
        if (earlier)
            GC_register_finalizer_ignore_self(start, earlier, earlier_data, nullptr, nullptr);
    }

    virtual ~gc_cleanup()
    {
        if (void *start = GC_finalizable_start_())
            GC_register_finalizer_ignore_self(start, nullptr, nullptr, nullptr, nullptr);
    }

private:
    /* The heap object that contains this one, or null if there is none to finalize. */
    void *GC_finalizable_start_()
    {
#ifdef GC_NO_FINALIZATION
        return nullptr;
#else
        return GC_base(this);
#endif
    }

    static void GC_destroy_(void *start, void *offset)
    {
        GC_word self = reinterpret_cast<GC_word>(start) + reinterpret_cast<GC_word>(offset);
        reinterpret_cast<gc_cleanup *>(self)->~gc_cleanup();
    }
};

#ifdef GC_NAMESPACE
} /* namespace boehmgc */
#endif

/* Allocates an object of any type.  With UseGC, a clean-up function is called in place of the
 * destructor once the object is unreachable; do not delete such an object or use gc_cleanup in it.
 */
inline void *operator new(size_t bytes, GC_NS_QUALIFY(GCPlacement) placement,
                          GC_NS_QUALIFY(GCCleanUpFunc) cleanup = nullptr, void *data = nullptr)
{
    void *object = GC_NS_QUALIFY(gc)::operator new(bytes, placement);
#ifdef GC_NO_FINALIZATION
    (void)cleanup, (void)data;
#else
    if (cleanup && placement == GC_NS_QUALIFY(UseGC))
        GC_REGISTER_FINALIZER_IGNORE_SELF(object, cleanup, data, nullptr, nullptr);
#endif
    return object;
}

/* The compiler calls this when a constructor throws.  The clean-up must then never run. */
inline void operator delete(void *object, GC_NS_QUALIFY(GCPlacement),
                            GC_NS_QUALIFY(GCCleanUpFunc) cleanup, void *) noexcept
{
    if (cleanup)
        GC_REGISTER_FINALIZER_IGNORE_SELF(object, nullptr, nullptr, nullptr, nullptr);
    GC_FREE(object);
}

#ifdef GC_OPERATOR_NEW_ARRAY
/* The same two for arrays. */
inline void *operator new[](size_t bytes, GC_NS_QUALIFY(GCPlacement) placement,
                            GC_NS_QUALIFY(GCCleanUpFunc) cleanup = nullptr, void *data = nullptr)
{
    return operator new(bytes, placement, cleanup, data);
}

inline void operator delete[](void *array, GC_NS_QUALIFY(GCPlacement) placement,
                              GC_NS_QUALIFY(GCCleanUpFunc) cleanup, void *data) noexcept
{
    operator delete(array, placement, cleanup, data);
}
#endif

#endif
