/* redirect.h - make a search of libc itself find this library's functions.
 *
 * A library that is loaded with RTLD_DEEPBIND, and dlsym on a handle, look in libc before they look
 * in a preloaded library.  They would give one allocator's blocks to the other.
 *
 * Job:       point the entries of libc's symbol table at our functions of the same names.
 * Invariant: no code changes.  If the table cannot be written, nothing does.
 * Locking:   only at start-up, while there is one thread.
 */
#ifndef PLATFORM_REDIRECT_H
#define PLATFORM_REDIRECT_H

#include "platform/compiler.h"

/* The names are separated by single spaces, in a string that lies in this library. */
void os_redirect_libc_functions(const char *names);

#endif
