/* process.h - time, waiting, output, and the limits that the process runs under.
 *
 * Job:       the small services that every layer needs.
 * Invariant: no call allocates or is a cancellation point.
 * Locking:   the calls that read /proc need the allocation lock; the others need none.
 */
#ifndef PLATFORM_PROCESS_H
#define PLATFORM_PROCESS_H

#include "platform/compiler.h"

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define FOREVER UINT64_MAX

/* Monotonic nanoseconds. */
uint64_t os_now(void);

/* Sleeps while the word has this value, and may return early.  False on a timeout.  Keeps errno. */
bool os_wait(volatile unsigned *word, unsigned value, uint64_t nanoseconds);
void os_wake_one(volatile unsigned *word);
void os_wake_all(volatile unsigned *word);

void os_write(int descriptor, const char *text, size_t bytes);
/* Copies the kernel's list of this process's mappings.  Needs the allocation lock. */
void os_write_address_map(int descriptor);

/* The CPUs that the process may keep busy, by its affinity and its cgroups' quotas. */
unsigned os_usable_cpus(void);
/* How much more it may make resident before its cgroups run out; SIZE_MAX without a limit. */
size_t os_resident_room(void);
/* How much more it may map; SIZE_MAX without a limit. */
size_t os_address_room(void);

#endif
