/* report.h - what a recording needs from the system: its file, facts about the process, a socket.
 *
 * Job:       write files without stdio, and take requests where the program cannot interfere.
 * Invariant: no call allocates, and none on files is a cancellation point or keeps a descriptor.
 * Locking:   the calls on files and facts need the allocation lock.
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

/* The calling thread, which must never end, no longer keeps the process alive. */
void os_disown_thread(void);
/* Gives the calling thread an empty table of descriptors that is all its own. */
bool os_isolate_descriptors(void);
/* Opens this process's socket for requests; negative on failure. */
int os_listen(void);
/* A connection from this user or root, or negative if none came in time. */
int os_accept(int listener, uint64_t nanoseconds);
/* Sends the line and closes the connection. */
void os_answer(int connection, const char *line);

#endif
