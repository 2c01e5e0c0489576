/* alone.h - whether the process has only ever had one thread.
 *
 * Job:       let locks do without atomic operations until a second thread starts.
 * Invariant: it turns false before that thread runs, and stays so.
 * Locking:   none.
 */
#ifndef PLATFORM_ALONE_H
#define PLATFORM_ALONE_H

#include <stdbool.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define OS_THREAD_IS_ALONE (__libc_single_threaded != 0)
#else
#define OS_THREAD_IS_ALONE false
#endif

#endif
