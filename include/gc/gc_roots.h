/* gc_roots.h - say where pointers are found and what counts as one.  Part of gc.h.
 *
 * A range runs from low up to, but not including, high.  Neither end need be aligned.
 */
#ifndef GLEANER_ROOTS_H
#define GLEANER_ROOTS_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* Makes a range a root.  It must stay readable until it is removed. */
GC_API void GC_add_roots(void *low, void *high);

/* Removes the added ranges that lie wholly within this one. */
GC_API void GC_remove_roots(void *low, void *high);

/* Removes all added ranges. */
GC_API void GC_clear_roots(void);

/* Declares that a range of static data or of added roots holds no pointers that matter. */
GC_API void GC_exclude_static_roots(void *low, void *high);

/* Forgets all such exclusions. */
GC_API void GC_clear_exclusion_table(void);

/* Whether the data of shared libraries is left unscanned.  The program's own is still scanned. */
GC_API void GC_set_no_dls(int no_dls);
GC_API int GC_get_no_dls(void);
GC_API GC_ATTR_DEPRECATED int GC_no_dls;

/* Sets a filter, or NULL, that returns 0 for each loaded segment that need not be scanned.  It is
 * called with the lock held and the world stopped, except by GC_is_tmp_root.  The program itself
 * has an empty name. */
typedef int (*GC_has_static_roots_func)(const char *library, void *start, size_t bytes);
GC_API void GC_register_has_static_roots_callback(GC_has_static_roots_func filter);

/* Whether any address inside an object, or just past it, keeps it alive; by default one does.
 * Otherwise an address inside does so only from stacks, registers and thread-local storage.  Set it
 * before initialization. */
GC_API void GC_set_all_interior_pointers(int enabled);
GC_API int GC_get_all_interior_pointers(void);
GC_API GC_ATTR_DEPRECATED int GC_all_interior_pointers;

/* Lets an address this far into an object keep it alive when interior pointers are off.  An offset
 * above 4095 stops the program with a message. */
GC_API void GC_register_displacement(size_t offset);
#define GC_REGISTER_DISPLACEMENT(offset) GC_VARIANT_(register_displacement)(offset)

/* Keeps an object alive up to this point, although the compiler sees no further use of it. */
#define GC_reachable_here(pointer) __asm__ __volatile__("" : : "g"(pointer) : "memory")

/* Does the same by a call: the compiler must assume that the value is used. */
GC_API void GC_noop1(GC_word value);

/* A pointer disguised so that it keeps nothing alive.  Reveal it under the lock if a collection
 * could be reclaiming its object. */
typedef GC_word GC_hidden_pointer;
#define GC_HIDE_POINTER(pointer) (~(GC_hidden_pointer)(pointer))
#define GC_REVEAL_POINTER(hidden) ((void *)~(GC_hidden_pointer)(hidden))

#if defined(GC_I_HIDE_POINTERS) || defined(I_HIDE_POINTERS)
#define HIDE_POINTER(pointer) GC_HIDE_POINTER(pointer)
#define REVEAL_POINTER(hidden) GC_REVEAL_POINTER(hidden)
#endif

GC_END_DECLS

#endif
