/* setting.h - define the GC_set_NAME and GC_get_NAME of a variable.
 *
 * Job:       say each pair once.
 * Invariant: a getter returns what the setter was given.
 * Locking:   as libgc documents for each: none, or the allocation lock.
 */
#ifndef API_SETTING_H
#define API_SETTING_H

#include "src/base/alloc_lock.h"

#include <gc.h>

#define DEFINE_GETTER(name, type, value)                                                           \
    type GC_get_##name(void)                                                                       \
    {                                                                                              \
        return value;                                                                              \
    }

#define DEFINE_SETTING(name, type, variable)                                                       \
    void GC_set_##name(type value)                                                                 \
    {                                                                                              \
        (variable) = value;                                                                        \
    }                                                                                              \
    DEFINE_GETTER(name, type, variable)

#define DEFINE_LOCKED_SETTING(name, type, variable)                                                \
    void GC_set_##name(type value)                                                                 \
    {                                                                                              \
        WITH_ALLOC_LOCK((variable) = value);                                                       \
    }                                                                                              \
    type GC_get_##name(void)                                                                       \
    {                                                                                              \
        type value;                                                                                \
        WITH_ALLOC_LOCK(value = (variable));                                                       \
        return value;                                                                              \
    }

/* Another name for a function of the same type in the same file. */
#define DEFINE_ALIAS(name, target) extern __typeof__(target)(name) __attribute__((alias(#target)))

#endif
