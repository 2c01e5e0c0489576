/* gc_mark.h - teach the marker about a runtime's objects and roots.
 *
 * A kind is a class of objects that share a mark descriptor, a word that tells where their
 * pointers are.  A pointer that a descriptor or mark procedure misses does not keep its object.
 */
#ifndef GC_MARK_H
#define GC_MARK_H

#include "gc.h"

GC_BEGIN_DECLS

/* Descriptors */

/* The low bits of a descriptor are a tag that gives the meaning of the rest. */
#define GC_DS_TAG_BITS 2
#define GC_DS_TAGS 3

/* The descriptor is the number of bytes to scan from the object's start. */
#define GC_DS_LENGTH 0

/* Each bit says whether a word may be a pointer; the highest bit stands for the first word. */
#define GC_DS_BITMAP 1

/* A mark procedure finds the pointers.  GC_MAKE_PROC builds such a descriptor. */
#define GC_DS_PROC 2

/* The real descriptor is elsewhere.  Without its tag, this one is an offset.  If that is not
 * negative, the real one lies that far into the object.  Otherwise the object's first word points
 * to a type, and the real one lies -offset - GC_INDIR_PER_OBJ_BIAS bytes into that. */
#define GC_DS_PER_OBJECT 3
#define GC_INDIR_PER_OBJ_BIAS 0x10

/* Mark procedures */

/* Stands for the marker that calls a procedure.  Only pass it on or return it. */
struct GC_ms_entry;

/* Hands each pointer in the object to GC_MARK_AND_PUSH, and returns the last top that gave.  It
 * runs with the world stopped, perhaps on several threads at once, and must tolerate an object
 * that is zero apart from its first word. */
typedef struct GC_ms_entry *(*GC_mark_proc)(GC_word *object, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, GC_word env);

/* A hint of how many bytes a mark procedure should scan in one call.  Nothing enforces it. */
#define GC_PROC_BYTES 100

/* There are this many procedure indices.  The lowest are reserved for compilers' fixed use. */
#define GC_LOG_MAX_MARK_PROCS 6
#define GC_MAX_MARK_PROCS 64
#define GC_RESERVED_MARK_PROCS 8
#define GC_GCJ_RESERVED_MARK_PROC_INDEX 0

/* Registers a mark procedure and returns its index.  The two are the same. */
GC_API unsigned GC_new_proc(GC_mark_proc procedure);
GC_API unsigned GC_new_proc_inner(GC_mark_proc procedure);

/* The descriptor that calls the procedure of this index with this env. */
#define GC_MAKE_PROC(index, env)                                                                   \
    (((env) << (GC_LOG_MAX_MARK_PROCS + GC_DS_TAG_BITS)) | ((index) << GC_DS_TAG_BITS) | GC_DS_PROC)

/* Every object lies between these two addresses, which are fixed at initialization. */
GC_API void *GC_least_plausible_heap_addr;
GC_API void *GC_greatest_plausible_heap_addr;

/* From a mark procedure: if the candidate points to an unmarked object, marks it and queues it for
 * scanning.  Returns top, and copes with a full stack.  limit and source are not used. */
GC_API struct GC_ms_entry *GC_mark_and_push(void *candidate, struct GC_ms_entry *top,
                                            struct GC_ms_entry *limit, void **source);

/* The same, but skips the call for a candidate outside the heap. */
#define GC_MARK_AND_PUSH(candidate, top, limit, source)                                            \
    (GC_is_plausible_((GC_word)(candidate)) ? GC_mark_and_push(candidate, top, limit, source)      \
                                            : (top))

static __inline__ int GC_is_plausible_(GC_word address)
{
    return (GC_word)GC_least_plausible_heap_addr <= address &&
           address <= (GC_word)GC_greatest_plausible_heap_addr;
}

/* Kinds */

/* Returns an array of empty lists for GC_new_kind, which leaves it empty.  The two are the same. */
GC_API void **GC_new_free_list(void);
GC_API void **GC_new_free_list_inner(void);

/* Creates a kind and returns its number.  If add_size is 1, each object's size is added to the
 * descriptor.  New objects are zeroed if clear is 1 or they are scanned.  The two are the same. */
GC_API unsigned GC_new_kind(void **free_list, GC_word descriptor, int add_size, int clear)
    GC_ATTR_NONNULL(1);
GC_API unsigned GC_new_kind_inner(void **free_list, GC_word descriptor, int add_size, int clear)
    GC_ATTR_NONNULL(1);

/* Return an object of the given kind.  The two are the same. */
GC_ALLOC_API(1) void *GC_generic_malloc(size_t bytes, int kind);
GC_ALLOC_API(1) void *GC_generic_malloc_ignore_off_page(size_t bytes, int kind);

/* The same again: the kind decides whether the object is collectable. */
GC_ALLOC_API(1) void *GC_generic_malloc_uncollectable(size_t bytes, int kind);

/* Return a plain or a debug object of any kind but the typed and gcj ones. */
GC_ALLOC_API(1) void *GC_generic_or_special_malloc(size_t bytes, int kind);
GC_ALLOC_API(1)
void *GC_debug_generic_or_special_malloc(size_t bytes, int kind, const char *file, int line);
#define GC_GENERIC_OR_SPECIAL_MALLOC(bytes, kind)                                                  \
    GC_ALLOCATE2_(generic_or_special_malloc, bytes, kind)

/* Returns the kind of the object that starts here, and stores its size unless bytes is NULL. */
GC_API int GC_get_kind_and_size(const void *object, size_t *bytes) GC_ATTR_NONNULL(1);

/* Sets the function that names the type of a kind's objects in reports.  It writes a string of at
 * most GC_TYPE_DESCR_LEN bytes. */
#define GC_TYPE_DESCR_LEN 40
typedef void (*GC_describe_type_fn)(void *object, char *description);
GC_API void GC_register_describe_type_fn(int kind, GC_describe_type_fn describe);

/* The size of the header that precedes a debug object's content. */
GC_API GC_ATTR_CONST size_t GC_get_debug_header_size(void);
GC_API GC_ATTR_DEPRECATED const size_t GC_debug_header_size;

/* The content of the debug object that starts here. */
#define GC_USR_PTR_FROM_BASE(base) ((void *)&((char *)(base))[GC_get_debug_header_size()])

/* Roots */

/* The hook called before each pause that scans roots, or NULL.  The lock is held; the world still
 * runs.  An incremental collection has several such pauses. */
typedef void (*GC_start_callback_proc)(void);
GC_API void GC_set_start_callback(GC_start_callback_proc hook);
GC_API GC_start_callback_proc GC_get_start_callback(void);

/* The hook that supplies further roots with the calls below, once after each start callback.  The
 * lock is held and the world is stopped, unless the stop failed; those calls then do nothing.  A
 * new hook should call the one that it replaced. */
typedef void (*GC_push_other_roots_proc)(void);
GC_API void GC_set_push_other_roots(GC_push_other_roots_proc hook);
GC_API GC_push_other_roots_proc GC_get_push_other_roots(void);
GC_API GC_push_other_roots_proc GC_push_other_roots;

/* Makes a range a root of this collection.  It may be read after the call returns. */
GC_API void GC_push_all(void *low, void *high);

/* Reads a range at once, as a stack is read: any address inside an object keeps it. */
GC_API void GC_push_all_eager(void *low, void *high);

/* The same as GC_push_all, whatever all is. */
GC_API void GC_push_conditional(void *low, void *high, int all);

/* Pushes the roots that the collector keeps for finalization. */
GC_API void GC_push_finalizer_structures(void);

/* Returns nonzero if the address is in the scanned data of the program or of a loaded library. */
GC_API int GC_is_tmp_root(void *address);

/* Zeroes some dead stack below the caller, where stale pointers linger.  Returns its argument. */
GC_API void *GC_clear_stack(void *result);

/* Marks */

/* Read, set and clear the mark of the object that starts here, with the lock held.  Setting a mark
 * does not scan the object.  Changing one outside a pause makes the next collection a full one. */
GC_API int GC_is_marked(const void *object) GC_ATTR_NONNULL(1);
GC_API void GC_set_mark_bit(const void *object) GC_ATTR_NONNULL(1);
GC_API void GC_clear_mark_bit(const void *object) GC_ATTR_NONNULL(1);

/* Visits each object that is marked: by the last collection, or so far by an incremental one that
 * is under way.  The caller holds the lock. */
typedef void (*GC_reachable_object_proc)(void *object, size_t bytes, void *data);
GC_API void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *data)
    GC_ATTR_NONNULL(1);

GC_END_DECLS

#endif
