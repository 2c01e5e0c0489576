/* gc_gcj.h - allocate objects that are described by their vtable.
 *
 * Such an object's first word points to a structure whose second word is a mark descriptor, as
 * gc_mark.h defines them.
 */
#ifndef GC_GCJ_H
#define GC_GCJ_H

#include "gc.h"

GC_BEGIN_DECLS

/* Prepares for the allocators below, and installs a GC_mark_proc at a fixed index, normally one of
 * the reserved ones.  Debug objects are marked by that procedure, with an env of 1. */
GC_API void GC_init_gcj_malloc(int index, void *mark_procedure);

/* Return an object that is zero but for the vtable in its first word.  The two are the same. */
GC_API void *GC_gcj_malloc(size_t bytes, void *vtable);
GC_API void *GC_gcj_malloc_ignore_off_page(size_t bytes, void *vtable);

/* The same, as a debug object. */
GC_API void *GC_debug_gcj_malloc(size_t bytes, void *vtable, const char *file, int line);

/* Make a plain object, or a debug object under GC_DEBUG. */
#define GC_GCJ_MALLOC(bytes, vtable) GC_ALLOCATE2_(gcj_malloc, bytes, vtable)
#define GC_GCJ_MALLOC_IGNORE_OFF_PAGE(bytes, vtable) GC_GCJ_MALLOC(bytes, vtable)

/* The kinds of the plain and of the debug objects. */
GC_API int GC_gcj_kind;
GC_API int GC_gcj_debug_kind;

GC_END_DECLS

#endif
