/* gc_allocate.h - allocate, resize, free and identify objects.  Part of gc.h.
 *
 * Objects are aligned to 16 bytes and never move.  An allocator that cannot serve a request
 * returns what the out-of-memory hook returns, which is NULL by default.
 */
#ifndef GLEANER_ALLOCATE_H
#define GLEANER_ALLOCATE_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* Returns a zeroed object that may hold pointers. */
GC_ALLOC_API(1) void *GC_malloc(size_t bytes);

/* Returns an object that is neither zeroed nor scanned, so it must hold no pointers that matter. */
GC_ALLOC_API(1) void *GC_malloc_atomic(size_t bytes);

/* Returns a zeroed object that is a root, and lives until GC_free. */
GC_ALLOC_API(1) void *GC_malloc_uncollectable(size_t bytes);

/* Returns an object that is neither zeroed nor scanned, and lives until GC_free. */
GC_ALLOC_API(1) void *GC_malloc_atomic_uncollectable(size_t bytes);

/* The same as GC_malloc and GC_malloc_atomic: a pointer to any page keeps a large object. */
GC_ALLOC_API(1) void *GC_malloc_ignore_off_page(size_t bytes);
GC_ALLOC_API(1) void *GC_malloc_atomic_ignore_off_page(size_t bytes);

/* An old name for GC_malloc. */
GC_API GC_ATTR_DEPRECATED GC_ATTR_MALLOC void *GC_malloc_stubborn(size_t bytes);

/* Like GC_malloc, at a multiple of the alignment, which may be any power of two. */
GC_ALLOC_API(2) void *GC_memalign(size_t alignment, size_t bytes);

/* Stores such an object in *result and returns 0, or returns EINVAL or ENOMEM as POSIX does. */
GC_API int GC_posix_memalign(void **result, size_t alignment, size_t bytes) GC_ATTR_NONNULL(1);

/* Copies a string into a pointer-free object.  NULL gives NULL. */
GC_API GC_ATTR_MALLOC char *GC_strdup(const char *string);

/* Like GC_strdup, for at most this many characters.  The copy is always terminated. */
GC_API GC_ATTR_MALLOC char *GC_strndup(const char *string, size_t limit) GC_ATTR_NONNULL(1);

/* Returns a list of objects like GC_malloc's, linked through GC_NEXT and otherwise zeroed, or NULL
 * if memory ran out.  Clear an object's link on taking it, or it keeps the rest alive. */
GC_API void *GC_malloc_many(size_t bytes);
#define GC_NEXT(object) (*(void **)(object))

/* Resizes an object, keeping its kind and content; growth is zeroed if the kind is.  A NULL object
 * makes this GC_malloc, and a size of 0 makes it GC_free.  Failure leaves the object as it was.
 * An address that is not an object's start stops the program with a message. */
GC_API void *GC_realloc(void *object, size_t bytes) GC_ATTR_ALLOC_SIZE(2);

/* Frees an object now, and drops its finalizer and the links inside it.  NULL is ignored, and any
 * other address that is not a live object's start stops the program with a message. */
GC_API void GC_free(void *object);

/* Returns the start of the object that contains the address, or NULL if none does.  The start of
 * a debug object is its header. */
GC_API void *GC_base(void *address);

/* Returns the usable size of the object that starts here, at least what was asked for. */
GC_API size_t GC_size(const void *object) GC_ATTR_NONNULL(1);

/* Returns nonzero if the address is in a heap block that is in use. */
GC_API int GC_is_heap_ptr(const void *address);

/* The out-of-memory hook, whose result the failing allocator returns.  It runs without the lock,
 * and may collect, allocate, throw or longjmp. */
typedef void *(*GC_oom_func)(size_t bytes);
GC_API void GC_set_oom_fn(GC_oom_func hook) GC_ATTR_NONNULL(1);
GC_API GC_oom_func GC_get_oom_fn(void);
GC_API GC_ATTR_DEPRECATED GC_oom_func GC_oom_fn;

/* Ends the program, saying that memory ran out. */
GC_API void GC_abort_on_oom(void);

/* Whether code can run from heap objects.  Set it before initialization. */
GC_API void GC_set_pages_executable(int executable);
GC_API int GC_get_pages_executable(void);

/* Each capitalized macro stands for the call of the same name, or for its counterpart in
 * gc_debug.h under GC_DEBUG.  GC_DEBUG_REPLACEMENT makes GC_MALLOC and GC_REALLOC debug calls that
 * record no source position.  Give an object from these macros only to these macros. */
#if defined(GC_DEBUG_REPLACEMENT)
#define GC_MALLOC(bytes) GC_debug_malloc_replacement(bytes)
#define GC_REALLOC(object, bytes) GC_debug_realloc_replacement(object, bytes)
#else
#define GC_MALLOC(bytes) GC_ALLOCATE_(malloc, bytes)
#define GC_REALLOC(object, bytes) GC_ALLOCATE2_(realloc, object, bytes)
#endif
#define GC_MALLOC_ATOMIC(bytes) GC_ALLOCATE_(malloc_atomic, bytes)
#define GC_MALLOC_UNCOLLECTABLE(bytes) GC_ALLOCATE_(malloc_uncollectable, bytes)
#define GC_MALLOC_ATOMIC_UNCOLLECTABLE(bytes) GC_ALLOCATE_(malloc_atomic_uncollectable, bytes)
#define GC_MALLOC_IGNORE_OFF_PAGE(bytes) GC_ALLOCATE_(malloc_ignore_off_page, bytes)
#define GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(bytes) GC_ALLOCATE_(malloc_atomic_ignore_off_page, bytes)
#define GC_MALLOC_STUBBORN(bytes) GC_MALLOC(bytes)
#define GC_STRDUP(string) GC_ALLOCATE_(strdup, string)
#define GC_STRNDUP(string, limit) GC_ALLOCATE2_(strndup, string, limit)
#define GC_FREE(object) GC_VARIANT_(free)(object)

/* Allocate one object of a type. */
#define GC_NEW(type) ((type *)GC_MALLOC(sizeof(type)))
#define GC_NEW_ATOMIC(type) ((type *)GC_MALLOC_ATOMIC(sizeof(type)))
#define GC_NEW_UNCOLLECTABLE(type) ((type *)GC_MALLOC_UNCOLLECTABLE(sizeof(type)))
#define GC_NEW_STUBBORN(type) GC_NEW(type)

GC_END_DECLS

#endif
