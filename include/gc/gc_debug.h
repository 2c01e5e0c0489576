/* gc_debug.h - find overwrites, leaks and stray pointers.  Part of gc.h.
 *
 * A debug object has guard bytes at both ends, and the collector records where it was allocated.
 * Programs normally get these by defining GC_DEBUG and using the capitalized macros.
 */
#ifndef GLEANER_DEBUG_H
#define GLEANER_DEBUG_H

#include "gc_base.h"
#include "gc_finalize.h"

GC_BEGIN_DECLS

/* The source position that ends a debug allocator's arguments, and parameters to receive it. */
#define GC_EXTRAS __FILE__, __LINE__
#define GC_EXTRA_PARAMS const char *s, int i

/* Each is like the call without "debug" in its name, but makes a debug object. */
GC_ALLOC_API(1) void *GC_debug_malloc(size_t bytes, const char *file, int line);
GC_ALLOC_API(1) void *GC_debug_malloc_atomic(size_t bytes, const char *file, int line);
GC_ALLOC_API(1) void *GC_debug_malloc_uncollectable(size_t bytes, const char *file, int line);
GC_ALLOC_API(1)
void *GC_debug_malloc_atomic_uncollectable(size_t bytes, const char *file, int line);
GC_ALLOC_API(1) void *GC_debug_malloc_ignore_off_page(size_t bytes, const char *file, int line);
GC_ALLOC_API(1)
void *GC_debug_malloc_atomic_ignore_off_page(size_t bytes, const char *file, int line);
GC_API GC_ATTR_DEPRECATED GC_ATTR_MALLOC void *GC_debug_malloc_stubborn(size_t bytes,
                                                                        const char *file, int line);
GC_API GC_ATTR_MALLOC char *GC_debug_strdup(const char *string, const char *file, int line);
GC_API GC_ATTR_MALLOC char *GC_debug_strndup(const char *string, size_t limit, const char *file,
                                             int line) GC_ATTR_NONNULL(1);

/* Resize and free a debug object, reporting damage to its guards. */
GC_API void *GC_debug_realloc(void *object, size_t bytes, const char *file, int line)
    GC_ATTR_ALLOC_SIZE(2);
GC_API void GC_debug_free(void *object);

/* Debug allocators with the signatures of malloc and realloc.  They record no position. */
GC_ALLOC_API(1) void *GC_debug_malloc_replacement(size_t bytes);
GC_API void *GC_debug_realloc_replacement(void *object, size_t bytes) GC_ATTR_ALLOC_SIZE(2);

/* Each is like the call without "debug" in its name, but takes a debug object. */
GC_API void GC_debug_register_finalizer(void *object, GC_finalization_proc finalizer, void *data,
                                        GC_finalization_proc *old_finalizer, void **old_data)
    GC_ATTR_NONNULL(1);
GC_API void GC_debug_register_finalizer_ignore_self(void *object, GC_finalization_proc finalizer,
                                                    void *data, GC_finalization_proc *old_finalizer,
                                                    void **old_data) GC_ATTR_NONNULL(1);
GC_API void GC_debug_register_finalizer_no_order(void *object, GC_finalization_proc finalizer,
                                                 void *data, GC_finalization_proc *old_finalizer,
                                                 void **old_data) GC_ATTR_NONNULL(1);
GC_API void GC_debug_register_finalizer_unreachable(void *object, GC_finalization_proc finalizer,
                                                    void *data, GC_finalization_proc *old_finalizer,
                                                    void **old_data) GC_ATTR_NONNULL(1);
GC_API void GC_debug_ptr_store_and_dirty(void *slot, const void *value);
GC_API void GC_debug_end_stubborn_change(const void *object) GC_ATTR_NONNULL(1);
GC_API GC_ATTR_DEPRECATED void GC_debug_change_stubborn(const void *object);

/* Like GC_register_displacement, for both plain and debug objects. */
GC_API void GC_debug_register_displacement(size_t offset);

/* Whether collections report unreachable objects that were never freed.  Set it before
 * initialization.  In this mode no finalizer or link can be registered. */
GC_API void GC_set_find_leak(int enabled);
GC_API int GC_get_find_leak(void);
GC_API GC_ATTR_DEPRECATED int GC_find_leak;

/* Pointer checks */

/* Checks that both addresses are in one object, or both outside the heap.  Returns the first. */
GC_API void *GC_same_obj(void *derived, void *original);

/* Advance *pointer with that check, and return its new or its old value. */
GC_API void *GC_pre_incr(void **pointer, ptrdiff_t bytes) GC_ATTR_NONNULL(1);
GC_API void *GC_post_incr(void **pointer, ptrdiff_t bytes) GC_ATTR_NONNULL(1);

/* Checks that the slot is aligned, as it must be for a pointer in it to be seen, and returns it. */
GC_API void *GC_is_visible(void *slot);

/* Checks that a heap address would keep its object alive, and returns it. */
GC_API void *GC_is_valid_displacement(void *address);

/* Called when those checks fail.  By default they stop the program with a message. */
GC_API void (*GC_same_obj_print_proc)(void *derived, void *original);
GC_API void (*GC_is_visible_print_proc)(void *slot);
GC_API void (*GC_is_valid_displacement_print_proc)(void *address);

/* Pointer arithmetic and stores, checked under GC_DEBUG.  Arguments may be evaluated twice. */
#ifdef GC_DEBUG
#define GC_STRIDE_(pointer, count) ((ptrdiff_t)(count) * (ptrdiff_t)sizeof *(pointer))
#define GC_PTR_ADD3(pointer, count, type)                                                          \
    ((type)GC_same_obj((void *)((pointer) + (count)), (void *)(pointer)))
#define GC_PRE_INCR3(pointer, count, type)                                                         \
    ((type)GC_pre_incr((void **)&(pointer), GC_STRIDE_(pointer, count)))
#define GC_POST_INCR3(pointer, count, type)                                                        \
    ((type)GC_post_incr((void **)&(pointer), GC_STRIDE_(pointer, count)))
#define GC_PTR_ADD(pointer, count) GC_PTR_ADD3(pointer, count, __typeof__((pointer) + 0))
#define GC_PRE_INCR(pointer, count) GC_PRE_INCR3(pointer, count, __typeof__(pointer))
#define GC_POST_INCR(pointer) GC_POST_INCR3(pointer, 1, __typeof__(pointer))
#define GC_POST_DECR(pointer) GC_POST_INCR3(pointer, -1, __typeof__(pointer))
#define GC_PTR_STORE(slot, value)                                                                  \
    (*(void **)GC_is_visible((void *)(slot)) = GC_is_valid_displacement((void *)(value)))
#else
#define GC_PTR_ADD(pointer, count) ((pointer) + (count))
#define GC_PRE_INCR(pointer, count) ((pointer) += (count))
#define GC_POST_INCR(pointer) ((pointer)++)
#define GC_POST_DECR(pointer) ((pointer)--)
#define GC_PTR_STORE(slot, value) (*(void **)(slot) = (void *)(value))
#endif

/* Dumps */

/* Prints the collector's state.  Takes the lock. */
GC_API void GC_dump(void);

/* The same under a title, or NULL for a default one. */
GC_API void GC_dump_named(const char *title);

/* Prints the heap's blocks that are in use.  Takes the lock. */
GC_API void GC_dump_regions(void);

/* Prints the registered finalizers and links.  Takes the locks of their tables. */
GC_API void GC_dump_finalization(void);

GC_END_DECLS

#endif
