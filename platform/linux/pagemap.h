/* pagemap.h - ask the kernel which pages the process has touched.
 *
 * Job:       read /proc's table with an entry for each page.
 * Invariant: a page that is not flagged holds zeros, or what its file does.
 * Locking:   the allocation lock guards one buffer.
 */
#ifndef PLATFORM_LINUX_PAGEMAP_H
#define PLATFORM_LINUX_PAGEMAP_H

#include "platform/compiler.h"

#define PAGEMAP_PATH "/proc/thread-self/pagemap"

enum { PAGES_AT_A_TIME = 2048 };
enum { PAGE_TOUCHED = 1, PAGE_SHARED = 2 /* with a file, or another process */ };

/* Stores flags for each of up to PAGES_AT_A_TIME pages, or fails. */
bool pagemap_read(int pagemap, uintptr_t start, size_t pages, uint8_t *flags);

#endif
