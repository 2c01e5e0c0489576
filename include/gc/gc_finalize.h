/* gc_finalize.h - learn of an object's death: finalizers, weak links and toggle references.
 * Part of gc.h.
 */
#ifndef GLEANER_FINALIZE_H
#define GLEANER_FINALIZE_H

#include "gc_base.h"

GC_BEGIN_DECLS

/* Runs once, without the lock, after its object becomes unreachable.  It may allocate, and may
 * make the object reachable again. */
typedef void (*GC_finalization_proc)(void *object, void *data);

/* Sets the finalizer of the object that starts here, or removes it if finalizer is NULL.  The
 * previous one is stored through old_finalizer and old_data, unless those are NULL.  The data is
 * kept alive, so it must not lead to the object.
 *
 * An object is finalized before those that it points to, and so never if it is in a cycle. */
GC_API void GC_register_finalizer(void *object, GC_finalization_proc finalizer, void *data,
                                  GC_finalization_proc *old_finalizer, void **old_data)
    GC_ATTR_NONNULL(1);

/* The same, but the object's pointers to itself do not form a cycle. */
GC_API void GC_register_finalizer_ignore_self(void *object, GC_finalization_proc finalizer,
                                              void *data, GC_finalization_proc *old_finalizer,
                                              void **old_data) GC_ATTR_NONNULL(1);

/* The same, but the object delays no other finalizer, so cycles are finalized too. */
GC_API void GC_register_finalizer_no_order(void *object, GC_finalization_proc finalizer, void *data,
                                           GC_finalization_proc *old_finalizer, void **old_data)
    GC_ATTR_NONNULL(1);

/* The same, but the object waits until not even an unordered finalizable object leads to it. */
GC_API void GC_register_finalizer_unreachable(void *object, GC_finalization_proc finalizer,
                                              void *data, GC_finalization_proc *old_finalizer,
                                              void **old_data) GC_ATTR_NONNULL(1);

/* The same four, for objects from GC_MALLOC and its kin. */
#define GC_REGISTER_FINALIZER(object, finalizer, data, old_finalizer, old_data)                    \
    GC_VARIANT_(register_finalizer)(object, finalizer, data, old_finalizer, old_data)
#define GC_REGISTER_FINALIZER_IGNORE_SELF(object, finalizer, data, old_finalizer, old_data)        \
    GC_VARIANT_(register_finalizer_ignore_self)(object, finalizer, data, old_finalizer, old_data)
#define GC_REGISTER_FINALIZER_NO_ORDER(object, finalizer, data, old_finalizer, old_data)           \
    GC_VARIANT_(register_finalizer_no_order)(object, finalizer, data, old_finalizer, old_data)
#define GC_REGISTER_FINALIZER_UNREACHABLE(object, finalizer, data, old_finalizer, old_data)        \
    GC_VARIANT_(register_finalizer_unreachable)(object, finalizer, data, old_finalizer, old_data)

/* Runs the finalizers that are due, and returns how many ran. */
GC_API int GC_invoke_finalizers(void);

/* Returns nonzero if any finalizer is due. */
GC_API int GC_should_invoke_finalizers(void);

/* Whether finalizers run only in GC_invoke_finalizers, and not also in calls that collect or
 * allocate. */
GC_API void GC_set_finalize_on_demand(int on_demand);
GC_API int GC_get_finalize_on_demand(void);
GC_API GC_ATTR_DEPRECATED int GC_finalize_on_demand;

/* The hook told that finalizers are due on demand, or NULL.  It runs without the lock, at most
 * once for each collection. */
typedef void (*GC_finalizer_notifier_proc)(void);
GC_API void GC_set_finalizer_notifier(GC_finalizer_notifier_proc hook);
GC_API GC_finalizer_notifier_proc GC_get_finalizer_notifier(void);
GC_API GC_ATTR_DEPRECATED GC_finalizer_notifier_proc GC_finalizer_notifier;

/* Only kept and returned: all that an object leads to is always kept for its finalizer. */
GC_API void GC_set_java_finalization(int enabled);
GC_API int GC_get_java_finalization(void);
GC_API GC_ATTR_DEPRECATED int GC_java_finalization;

/* The hook told of each object whose finalizer becomes due, or NULL.  The lock is held. */
typedef void (*GC_await_finalize_proc)(void *object);
GC_API void GC_set_await_finalize_proc(GC_await_finalize_proc hook);
GC_API GC_await_finalize_proc GC_get_await_finalize_proc(void);

/* Weak links */

/* Arranges for *link to become NULL when the object that starts here is unreachable, before any
 * finalizer runs.  The link must be aligned, and unscanned or hidden lest it keep the object.
 * Returns GC_SUCCESS, GC_NO_MEMORY, GC_DUPLICATE if it redirected an existing link, or
 * GC_UNIMPLEMENTED in leak-finding mode. */
GC_API int GC_general_register_disappearing_link(void **link, const void *object) GC_ATTR_NONNULL(1)
    GC_ATTR_NONNULL(2);

/* The same, for the object that contains the link. */
GC_API int GC_register_disappearing_link(void **link) GC_ATTR_NONNULL(1);

/* Transfers a registration, changing neither slot.  Returns GC_SUCCESS, GC_NOT_FOUND, GC_NO_MEMORY,
 * or GC_DUPLICATE if new_link is another registered link. */
GC_API int GC_move_disappearing_link(void **link, void **new_link) GC_ATTR_NONNULL(2);

/* Cancels a registration.  Returns 1, or 0 if there was none. */
GC_API int GC_unregister_disappearing_link(void **link);

/* The same for long links, which stay set as long as a finalizer could revive the object. */
GC_API int GC_register_long_link(void **link, const void *object) GC_ATTR_NONNULL(1)
    GC_ATTR_NONNULL(2);
GC_API int GC_move_long_link(void **link, void **new_link) GC_ATTR_NONNULL(2);
GC_API int GC_unregister_long_link(void **link);

/* Register links to objects from GC_MALLOC and its kin. */
#ifdef GC_DEBUG
#define GC_START_OF_(object) GC_base((void *)(object))
#else
#define GC_START_OF_(object) (object)
#endif
#define GC_GENERAL_REGISTER_DISAPPEARING_LINK(link, object)                                        \
    GC_general_register_disappearing_link(link, GC_START_OF_(object))
#define GC_REGISTER_LONG_LINK(link, object) GC_register_long_link(link, GC_START_OF_(object))

/* Toggle references */

/* What becomes of a toggle reference in the coming collection. */
typedef enum {
    GC_TOGGLE_REF_DROP,   /* it is forgotten */
    GC_TOGGLE_REF_STRONG, /* it keeps its object */
    GC_TOGGLE_REF_WEAK    /* it lasts only if something else keeps the object */
} GC_ToggleRefStatus;

/* The hook that decides this for each reference, or NULL.  The lock is held. */
typedef GC_ToggleRefStatus (*GC_toggleref_func)(void *object);
GC_API void GC_set_toggleref_func(GC_toggleref_func hook);
GC_API GC_toggleref_func GC_get_toggleref_func(void);

/* Adds a toggle reference, provided that a hook is set.  Returns GC_SUCCESS or GC_NO_MEMORY. */
GC_API int GC_toggleref_add(void *object, int is_strong) GC_ATTR_NONNULL(1);

GC_END_DECLS

#endif
