/* streams.h - the lock on libc's list of open streams.
 *
 * Job:       let a fork handler take it earlier than fork itself does.
 * Invariant: its holder may take it again.
 * Locking:   it comes before the allocation lock, since its holder may be waiting for malloc.
 */
#ifndef PLATFORM_STREAMS_H
#define PLATFORM_STREAMS_H

#include "platform/compiler.h"

void os_lock_streams(void);
void os_unlock_streams(bool in_child);

#endif
