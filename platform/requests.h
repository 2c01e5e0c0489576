/* requests.h - a thread that takes requests where the program cannot interfere.
 *
 * Job:       keep the thread and its socket out of the program's sight.
 * Invariant: no call allocates.
 * Locking:   none.
 */
#ifndef PLATFORM_REQUESTS_H
#define PLATFORM_REQUESTS_H

#include "platform/compiler.h"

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
