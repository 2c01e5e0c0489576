/* libc.h - what the folder for each C library supplies, and what it may use.
 *
 * Job:       read the library's structures, carefully where they may be freed meanwhile.
 * Invariant: no call takes a libc lock.
 * Locking:   the allocation lock, unless a call says otherwise.
 */
#ifndef PLATFORM_LINUX_LIBC_H
#define PLATFORM_LINUX_LIBC_H

#include "platform/memory.h"
#include "platform/roots.h"

#include <link.h>
#include <string.h>
#include <sys/types.h>

/* Programs cannot block the signal that libc reserves for setuid.  In musl, each thread that gets
 * it waits for all the others, and at the end it is ignored, which discards any that is pending. */
#ifdef __GLIBC__
enum { LIBC_SETUID_SIGNAL = 33, LIBC_SETUID_GATHERS_THREADS = false };
#else
enum { LIBC_SETUID_SIGNAL = 34, LIBC_SETUID_GATHERS_THREADS = true };
#endif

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

/* Loaded objects with thread-local variables, as the last os_visit_segments() found them.  Those
 * from this number on are all given the size of the largest among them. */
enum { FIRST_UNSIZED_MODULE = 1023 };
size_t tls_last_module(void);
size_t tls_module_bytes(size_t module);

/* As far as it can have been used.  It needs no lock. */
struct range main_stack(uintptr_t sp);

/* The rest differ between C libraries. */

/* Its list starts with the program.  In a static link, r_ldbase is zero. */
const struct r_debug *libc_first_namespace(void);
const struct r_debug *libc_next_namespace(const struct r_debug *space);
/* Where the file header of the object with this entry should be, or zero. */
uintptr_t libc_object_start(uintptr_t entry, const struct link_map *copy,
                            enum os_lifetime lifetime);
/* The rank counts the namespace's objects that have thread-local variables, from one. */
size_t libc_tls_module(uintptr_t entry, size_t rank, enum os_lifetime lifetime);

/* The compiler's unwinder aborts if it cannot find the tables of the object that calls it.  It
 * needs no lock. */
bool libc_finds_own_unwind_tables(void);

/* Visits the threads that libc started and that have not ended.  False if it may have missed any.
 */
bool libc_list_threads(void (*visit)(pid_t tid));

#endif
