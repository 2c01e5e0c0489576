#include "platform/linux/pagemap.h"

#include "platform/memory.h"

#include <sys/syscall.h>
#include <unistd.h>

bool pagemap_read(int pagemap, uintptr_t start, size_t pages, uint8_t *flags)
{
    static UNSCANNED uint64_t entries[PAGES_AT_A_TIME];
    const uint64_t present_or_swapped = (uint64_t)3 << 62, as_in_file = (uint64_t)1 << 61;
    size_t bytes = pages * sizeof *entries, offset = start / os_page_bytes() * sizeof *entries;
    if (syscall(SYS_pread64, pagemap, entries, bytes, offset) != (long)bytes)
        return false;
    for (size_t i = 0; i < pages; i++)
        flags[i] = (entries[i] & present_or_swapped ? PAGE_TOUCHED : 0) |
                   (entries[i] & as_in_file ? PAGE_SHARED : 0);
    return true;
}
