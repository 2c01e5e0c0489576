/* gc_inline.h - allocate from free lists that the program holds, for compilers and runtimes.
 *
 * Each thread needs its own array of GC_TINY_FREELISTS pointers for each kind, in scanned memory.
 * The links of a pointer-free list are not traced, so a mark procedure must keep its objects.
 *
 * Sizes here are exact.  The whole object is scanned, but no byte is added at its end, so a
 * pointer just past it does not keep it alive.
 */
#ifndef GC_INLINE_H
#define GC_INLINE_H

#include "gc.h"
#include "gc_tiny_fl.h"

/* Programs that use this header also use its name for assert. */
#ifndef GC_ASSERT
#include <assert.h>
#define GC_ASSERT(condition) assert(condition)
#endif

GC_BEGIN_DECLS

/* The kinds of GC_malloc_atomic and GC_malloc. */
#define GC_I_PTRFREE 0
#define GC_I_NORMAL 1

/* Returns an object of the given kind. */
GC_ALLOC_API(1) void *GC_malloc_kind(size_t bytes, int kind);

/* The same. */
GC_ALLOC_API(1) void *GC_malloc_kind_global(size_t bytes, int kind);

/* Stores in *list some new objects of a whole number of granules, linked through their first
 * words, or NULL if memory ran out. */
GC_API void GC_generic_malloc_many(size_t bytes, int kind, void **list);

/* Prints the collector's own free objects of this kind and size. */
GC_API void GC_print_free_list(int kind, size_t granules);

/* The value of an expression, with a hint that it is usually the one given. */
#define GC_EXPECT(expression, usual) __builtin_expect(expression, usual)

/* Hints that the address will soon be written. */
#ifndef GC_PREFETCH_FOR_WRITE
#ifdef GC_NO_PREFETCH_FOR_WRITE
#define GC_PREFETCH_FOR_WRITE(address) ((void)0)
#else
#define GC_PREFETCH_FOR_WRITE(address) __builtin_prefetch(address, 1)
#endif
#endif

/* Not for programs.  An entry that holds no list is NULL, or a count of the granules allocated
 * directly so far; no count is as large as an address. */
static __inline__ int GC_tiny_holds_list_(void *entry, GC_word direct)
{
    return (GC_word)entry > direct + GC_TINY_FREELISTS + 1;
}

/* Counts an allocation and returns nonzero if this size is still too rare to deserve a list. */
static __inline__ int GC_tiny_goes_direct_(void **entry, size_t granules, GC_word direct)
{
    GC_word count = (GC_word)*entry;
    if (count == 0 || count > direct)
        return 0;
    *entry = (void *)(count + granules + 1);
    return 1;
}

/* Unlinks an object, refilling the entry if need be.  Returns NULL if memory ran out. */
static __inline__ void *GC_tiny_take_(void **entry, size_t granules, GC_word direct, int kind)
{
    void *object, *rest;

    if (GC_EXPECT(!GC_tiny_holds_list_(*entry, direct), 0)) {
        GC_generic_malloc_many(GC_RAW_BYTES_FROM_INDEX(granules ? granules : 1), kind, entry);
        if (!*entry)
            return NULL;
    }
    object = *entry;
    rest = GC_NEXT(object);
    *entry = rest;
    GC_PREFETCH_FOR_WRITE(rest);
    if (kind != GC_I_PTRFREE)
        GC_end_stubborn_change(entry);
    /* A collection may start anywhere: the entry must move on before the link is overwritten. */
    GC_reachable_here(rest);
    return object;
}

/* Sets result to an object of this many granules from the array, then runs the statement init,
 * which should overwrite the link in its first word.  For a size beyond the array, result is the
 * fallback expression and init does not run.  If the entries start as (void *)1 and not NULL, the
 * fallback also serves about the first `direct` granules of each size. */
#define GC_FAST_MALLOC_GRANS(result, granules, lists, direct, kind, fallback, init)                \
    do {                                                                                           \
        size_t GC_index_ = (granules);                                                             \
        void **GC_lists_ = (lists);                                                                \
        void *GC_taken_;                                                                           \
        if (GC_index_ >= GC_TINY_FREELISTS ||                                                      \
            GC_tiny_goes_direct_(GC_lists_ + GC_index_, GC_index_, direct)) {                      \
            (result) = (fallback);                                                                 \
            break;                                                                                 \
        }                                                                                          \
        GC_taken_ = GC_tiny_take_(GC_lists_ + GC_index_, GC_index_, direct, kind);                 \
        if (GC_EXPECT(!GC_taken_, 0)) {                                                            \
            (result) = GC_get_oom_fn()(GC_RAW_BYTES_FROM_INDEX(GC_index_));                        \
            break;                                                                                 \
        }                                                                                          \
        (result) = GC_taken_;                                                                      \
        init;                                                                                      \
    } while (0)

/* Converts words to granules, rounding up. */
#define GC_WORDS_TO_WHOLE_GRANULES(words) GC_WORDS_TO_GRANULES((words) + (GC_GRANULE_WORDS - 1))

/* The same for a size in words and an array that starts zeroed, falling back on GC_malloc_kind. */
#define GC_MALLOC_WORDS_KIND(result, words, lists, kind, init)                                     \
    do {                                                                                           \
        size_t GC_granules_ = GC_WORDS_TO_WHOLE_GRANULES(words);                                   \
        GC_FAST_MALLOC_GRANS(                                                                      \
            result, GC_granules_, lists, 0, kind,                                                  \
            GC_malloc_kind(GC_array_bytes_(GC_granules_, GC_GRANULE_BYTES), kind), init);          \
    } while (0)

/* Set result to a zeroed object, or to a pointer-free one, of this many words. */
#define GC_MALLOC_WORDS(result, words, lists)                                                      \
    GC_MALLOC_WORDS_KIND(result, words, lists, GC_I_NORMAL, GC_NEXT(result) = NULL)
#define GC_MALLOC_ATOMIC_WORDS(result, words, lists)                                               \
    GC_MALLOC_WORDS_KIND(result, words, lists, GC_I_PTRFREE, (void)0)

/* Sets result to a new pair of pointers.  Both are evaluated first, so they may mention result. */
#define GC_CONS(result, first, second, lists)                                                      \
    do {                                                                                           \
        void *GC_first_ = (void *)(first), *GC_second_ = (void *)(second);                         \
        GC_MALLOC_WORDS_KIND(result, 2, lists, GC_I_NORMAL, (void)0);                              \
        if (!(result))                                                                             \
            break;                                                                                 \
        ((void **)(result))[0] = GC_first_;                                                        \
        GC_ptr_store_and_dirty(&((void **)(result))[1], GC_second_);                               \
        GC_reachable_here(GC_first_);                                                              \
    } while (0)

GC_END_DECLS

#endif
