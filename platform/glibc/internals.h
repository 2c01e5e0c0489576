/* internals.h - what the files that walk glibc's structures share.
 *
 * Job:       name the fields of those structures.
 * Invariant: offsets come from the descriptions that glibc publishes for debuggers.
 * Locking:   none.
 */
#ifndef PLATFORM_GLIBC_INTERNALS_H
#define PLATFORM_GLIBC_INTERNALS_H

#include "platform/linux/libc.h"

struct libc_field {
    uint32_t bits, count, offset;
};

#define LIBC_FIELD(name) extern const struct libc_field _thread_db_##name __attribute__((weak))
#define LIBC_OFFSET(name) (_thread_db_##name.offset)

#endif
