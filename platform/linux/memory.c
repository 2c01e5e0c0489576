/* memory.c - mapping and unmapping on Linux. */
#include "platform/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { HIGH_ATTEMPTS = 16 };

static bool huge_pages_forgone;

size_t os_page_bytes(void)
{
    return (size_t)getpagesize();
}

void *os_map(size_t bytes)
{
    /* MAP_NORESERVE also keeps the kernel from merging this with a coroutine's stack. */
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void *os_remap(void *start, size_t old_bytes, size_t new_bytes)
{
    void *moved = mremap(start, old_bytes, new_bytes, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? NULL : moved;
}

bool os_unmap(void *start, size_t bytes)
{
    return munmap(start, bytes) == 0;
}

uintptr_t os_suggest_heap_base(unsigned attempt)
{
    /* Above AddressSanitizer's shadow and below executables.  The upper half of a heap address
     * is no round number, so pairs of small integers do not look like pointers. */
    const uintptr_t lowest = (uintptr_t)0x3083 << 32;
    /* The kernel's own placement of the stack supplies the randomness. */
    uint64_t random = (getauxval(AT_RANDOM) + attempt) * GOLDEN_MULTIPLIER;
    uintptr_t terabyte = random >> 61, offset = random >> 40 & 0x7fff;
    if (attempt < HIGH_ATTEMPTS)
        return lowest + (terabyte << 40) + offset * OS_HUGE_PAGE_BYTES;
    /* In 39 bits, executables start at 341 GiB. */
    return ((uintptr_t)100 << 30) + offset / 8 * OS_HUGE_PAGE_BYTES;
}

enum os_map_result os_map_at(uintptr_t start, size_t bytes, bool executable)
{
    int protection = PROT_READ | PROT_WRITE | (executable ? PROT_EXEC : 0);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    void *mapped = mmap((void *)start, bytes, protection, flags, -1, 0);
    if (mapped == MAP_FAILED)
        return errno == EEXIST ? OS_ADDRESS_TAKEN : OS_NO_MEMORY;
    if ((uintptr_t)mapped == start)
        return OS_MAPPED;
    /* Valgrind and old kernels take the address as a hint. */
    os_unmap(mapped, bytes);
    return OS_ADDRESS_TAKEN;
}

bool os_discard(uintptr_t start, size_t bytes)
{
    uintptr_t end = start + bytes, low = min_size(align_up(start, os_page_bytes()), end);
    uintptr_t high = max_size(align_down(end, os_page_bytes()), low);
    if (low < high && madvise((void *)low, high - low, MADV_DONTNEED) != 0)
        return false;
    memset((void *)start, 0, low - start);
    memset((void *)high, 0, end - high);
    return true;
}

bool os_move_pages(uintptr_t target, uintptr_t source, size_t bytes)
{
    const int keep_source_mapped = 4; /* MREMAP_DONTUNMAP, from Linux 5.7 */
    int saved_errno = errno, flags = MREMAP_MAYMOVE | MREMAP_FIXED | keep_source_mapped;
    bool moved = syscall(SYS_mremap, source, bytes, bytes, flags, target) == (long)target;
    if (!moved)
        os_map_at(target, bytes, false); /* the kernel may have unmapped it before it failed */
    errno = saved_errno;
    return moved;
}

void os_populate(uintptr_t start, size_t bytes)
{
    madvise((void *)start, bytes, MADV_POPULATE_WRITE);
}

void os_use_huge_pages(uintptr_t start, size_t bytes, bool wanted)
{
    /* Where pages are larger, a huge one is 32 or 512 MiB: too much to fill at a touch. */
    wanted &= os_page_bytes() == 4 * KIB;
    if (!huge_pages_forgone)
        madvise((void *)start, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void os_forgo_huge_pages(void)
{
    huge_pages_forgone = true;
}

bool os_huge_pages_are_forgone(void)
{
    return huge_pages_forgone;
}
