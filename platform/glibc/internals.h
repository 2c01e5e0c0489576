/* internals.h - what the files that walk glibc's structures share.
 *
 * Job:       read those structures, carefully where they may be freed meanwhile.
 * Invariant: offsets come from the descriptions that glibc publishes for debuggers.
 * Locking:   the world is stopped.
 */
#ifndef PLATFORM_GLIBC_INTERNALS_H
#define PLATFORM_GLIBC_INTERNALS_H

#include "platform/memory.h"
#include "platform/roots.h"

#include <string.h>

struct libc_field {
    uint32_t bits, count, offset;
};

#define LIBC_FIELD(name) extern const struct libc_field _thread_db_##name __attribute__((weak))
#define LIBC_OFFSET(name) (_thread_db_##name.offset)

static inline bool peek(void *target, uintptr_t source, size_t bytes, enum os_lifetime lifetime)
{
    if (lifetime == OS_FLEETING)
        return os_copy_readable(target, source, bytes) == bytes;
    memcpy(target, (const void *)source, bytes);
    return true;
}

/* Zero if the word is unreadable. */
static inline uintptr_t peek_word(uintptr_t source, enum os_lifetime lifetime)
{
    uintptr_t word = 0;
    if (lifetime == OS_LASTING)
        return *(const any_word *)source;
    return peek(&word, source, sizeof word, lifetime) ? word : 0;
}

/* The loaded objects that have thread-local variables, by module number. */
void tls_modules_clear(void);
void tls_modules_add(uintptr_t link_map, size_t bytes, enum os_lifetime lifetime);

#endif
