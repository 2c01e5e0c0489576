/* probe.c - look at memory that the collector does not own, by asking the kernel. */
#include "platform/linux/pagemap.h"
#include "platform/linux/text_file.h"
#include "platform/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

bool os_is_mapped(uintptr_t address)
{
    return syscall(SYS_msync, align_down(address, os_page_bytes()), 1, MS_ASYNC) == 0;
}

static bool page_is_readable(uintptr_t page)
{
    /* The kernel reads the mask before it rejects the operation, and no sandbox forbids this. */
    const int no_such_operation = -1;
    return page != 0 &&
           syscall(SYS_rt_sigprocmask, no_such_operation, page, NULL, sizeof(uint64_t)) != 0 &&
           errno == EINVAL;
}

uintptr_t os_readable_end(struct range range)
{
    uintptr_t page = align_down(range.low, os_page_bytes());
    while (page < range.high && page_is_readable(page))
        page += os_page_bytes();
    return min_size(max_size(page, range.low), range.high);
}

size_t os_copy_readable(void *target, uintptr_t source, size_t bytes)
{
    struct iovec to = {target, bytes}, from = {(void *)source, bytes};
    /* By thread, not by process: the main thread may have ended. */
    long copied = syscall(SYS_process_vm_readv, gettid(), &to, 1, &from, 1, 0);
    if (copied >= 0 || errno == EFAULT)
        return copied < 0 ? 0 : (size_t)copied;

    size_t readable = os_readable_end((struct range){source, source + bytes}) - source;
    /* Not memcpy, which a sanitizer would check. */
    for (size_t i = 0; i < readable; i++)
        ((char *)target)[i] = ((const volatile char *)source)[i];
    return readable;
}

static bool find_mapping_end(char *line, void *context)
{
    uintptr_t *address = context;
    uintptr_t end = maps_line_parse(line).range.high;
    if (end <= *address)
        return false;
    *address = end;
    return true;
}

uintptr_t os_mapping_end(uintptr_t address)
{
    if (file_find_line("/proc/thread-self/maps", find_mapping_end, &address))
        return address;
    return os_readable_end((struct range){address, UINTPTR_MAX});
}

static uintptr_t skip_untouched(int pagemap, struct range range)
{
    static UNSCANNED uint8_t flags[PAGES_AT_A_TIME];
    size_t page_bytes = os_page_bytes();
    uintptr_t at = align_down(range.low, page_bytes);
    while (at < range.high) {
        size_t pages = min_size((range.high - at - 1) / page_bytes + 1, sizeof flags);
        if (!pagemap_read(pagemap, at, pages, flags))
            break;
        for (size_t i = 0; i < pages; i++, at += page_bytes)
            if (flags[i] & PAGE_TOUCHED)
                return at;
    }
    return at;
}

uintptr_t os_first_touched(struct range range)
{
    int pagemap = file_open(PAGEMAP_PATH);
    if (pagemap < 0)
        return range.low;
    uintptr_t first = skip_untouched(pagemap, range);
    file_close(pagemap);
    return min_size(max_size(first, range.low), range.high);
}
