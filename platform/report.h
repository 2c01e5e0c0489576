/* report.h - what a recording needs from the system: its file, and facts about the process.
 *
 * Job:       read and write files without stdio.
 * Invariant: no call allocates, is a cancellation point or keeps a descriptor.
 * Locking:   the allocation lock.
 */
#ifndef PLATFORM_REPORT_H
#define PLATFORM_REPORT_H

#include "platform/compiler.h"

enum os_write_mode { OS_CREATE_NEW, OS_REPLACE, OS_APPEND };

/* Returns zero or an error number.  A write that fails leaves none of its text in the file. */
int os_write_file(const char *path, enum os_write_mode mode, const char *text, size_t bytes);
/* Reads the start of a file, and returns how much of it there was. */
size_t os_read_file(const char *path, char *text, size_t capacity);

size_t os_resident_bytes(void);
uint64_t os_cpu_time(void);
/* Tells this process from earlier ones with its id, and survives exec. */
uint64_t os_process_birth(void);
/* The arguments, each ended by a zero, as far as they fit.  Returns their length. */
size_t os_read_command(char *text, size_t capacity);
/* The file or label of the mapping that holds the address, or "".  It lasts until the next call. */
const char *os_mapping_name(uintptr_t address);

#endif
