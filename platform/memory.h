/* memory.h - address space, and reading memory that may not be there.
 *
 * Job:       map, unmap and give back pages; find out what is readable.
 * Invariant: no call allocates or faults, so all may be made while the world is stopped.
 * Locking:   none, but for the calls that say they read /proc: those need the allocation lock.
 */
#ifndef PLATFORM_MEMORY_H
#define PLATFORM_MEMORY_H

#include "platform/compiler.h"

enum { OS_HUGE_PAGE_BYTES = 2 << 20 };

enum os_map_result { OS_MAPPED, OS_ADDRESS_TAKEN, OS_NO_MEMORY };

size_t os_page_bytes(void);

/* Zeroed memory for metadata, or NULL. */
void *os_map(size_t bytes);
/* May move the mapping.  NULL leaves it as it was. */
void *os_remap(void *start, size_t old_bytes, size_t new_bytes);
bool os_unmap(void *start, size_t bytes);

/* A random place, far from what the kernel hands out, with 96 GiB below it.  The first attempts
 * have 16 TiB above them, and the later ones fit in an address space of 39 bits. */
uintptr_t os_suggest_heap_base(unsigned attempt);
enum os_map_result os_map_at(uintptr_t start, size_t bytes, bool executable);

/* Gives back the whole pages in the range; on success all of the range reads as zero. */
bool os_discard(uintptr_t start, size_t bytes);
/* Moves pages within the heap, leaving zeros.  On failure the source is unchanged. */
bool os_move_pages(uintptr_t target, uintptr_t source, size_t bytes);
/* Makes the pages resident without changing them, if the kernel can. */
void os_populate(uintptr_t start, size_t bytes);
void os_use_huge_pages(uintptr_t start, size_t bytes, bool wanted);
/* Ignores every later wish for them, and makes no more calls about them. */
void os_forgo_huge_pages(void);
bool os_huge_pages_are_forgone(void);

/* Whether any mapping covers the address.  Unlike a read, this never makes a stack grow. */
bool os_is_mapped(uintptr_t address);
/* The first unreadable address from the start of the range, or its end. */
uintptr_t os_readable_end(struct range range);
/* Copies up to the first unreadable page, even as another thread unmaps it; returns the count. */
size_t os_copy_readable(void *target, uintptr_t source, size_t bytes);

/* The end of the mapping that holds the address.  Reads /proc. */
uintptr_t os_mapping_end(uintptr_t address);
/* Skips the pages at the start of an anonymous range that were never touched.  Reads /proc. */
uintptr_t os_first_touched(struct range range);

#endif
