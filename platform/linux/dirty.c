/* dirty.c - userfaultfd's asynchronous write protection, read through PAGEMAP_SCAN (Linux 6.7). */
#include "platform/dirty.h"

#include "platform/linux/pagemap.h"
#include "platform/linux/text_file.h"
#include "platform/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/userfaultfd.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From the kernel's manual; older headers lack them. */
enum {
    FEATURE_PROTECT_UNPOPULATED = 1 << 13,
    FEATURE_PROTECT_ASYNC = 1 << 15,
    SCAN_FAILS_IF_UNTRACKED = 1 << 1,
    PAGE_WAS_WRITTEN = 1 << 1,
};

struct scan_request {
    uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
    uint64_t inverted, required, any_of, returned;
};

struct scan_region {
    uint64_t start, end, categories;
};

#define STATUS "/proc/thread-self/status"
#define SCAN_PAGEMAP _IOWR('f', 16, struct scan_request)

enum {
    OUT_OF_THE_WAY = 200, /* programs count on getting the lowest descriptors */
    REGIONS_AT_A_TIME = 128,
};

static struct {
    int descriptor;
    pid_t process;
    ino_t inode;
    bool denied;
    bool unreliable; /* writes may have been missed, so every page must be made dirty */
} tracker = {.descriptor = -1};

/* The program may have closed the descriptor, and may have reused its number. */
static bool descriptor_is_ours(void)
{
    struct stat status;
    return tracker.descriptor >= 0 && fstat(tracker.descriptor, &status) == 0 &&
           status.st_ino == tracker.inode && (status.st_mode & S_IFMT) == 0;
}

static int open_descriptor(void)
{
    int low = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
    if (low < 0)
        return low;
    int high = fcntl(low, F_DUPFD_CLOEXEC, OUT_OF_THE_WAY);
    file_close(low);
    return high;
}

static bool open_tracker(void)
{
    /* A forked child's copy would act on its parent's pages. */
    if (descriptor_is_ours())
        file_close(tracker.descriptor);
    tracker.descriptor = open_descriptor();
    tracker.process = getpid();
    struct uffdio_api api = {UFFD_API, FEATURE_PROTECT_ASYNC | FEATURE_PROTECT_UNPOPULATED, 0};
    struct stat status;
    if (tracker.descriptor < 0 || fstat(tracker.descriptor, &status) != 0)
        return false;
    tracker.inode = status.st_ino;
    tracker.denied = syscall(SYS_ioctl, tracker.descriptor, UFFDIO_API, &api) != 0;
    if (tracker.denied)
        file_close(tracker.descriptor);
    return !tracker.denied;
}

static bool set_protection(struct range range, uint64_t mode)
{
    struct uffdio_writeprotect request = {{range.low, range.high - range.low}, mode};
    return syscall(SYS_ioctl, tracker.descriptor, UFFDIO_WRITEPROTECT, &request) == 0;
}

static bool was_ever_privileged(void)
{
    static bool privileged;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    privileged |= getauxval(AT_EUID) == 0 || syscall(SYS_capget, &header, sets) != 0 ||
                  sets[0].permitted & CAP_TO_MASK(CAP_IPC_LOCK);
    return privileged;
}

static bool has_io_uring(void)
{
    size_t descriptors = file_number(STATUS, "FDSize:", 0);
    /* Submits nothing and waits for nothing: only the error tells a ring from other files. */
    for (size_t i = 0; i < descriptors; i++) {
        if (syscall(SYS_io_uring_enter, i, 0, 0, 0, NULL, 0) == 0)
            return true;
        if (errno != EBADF && errno != EOPNOTSUPP)
            return errno != ENOSYS;
    }
    return false;
}

/* The kernel writes to pinned pages, such as io_uring's buffers, without dirtying them.  It keeps
 * no count of those for a process that may lock memory. */
static bool may_have_pinned_pages(void)
{
    return file_number(STATUS, "VmPin:", 1) != 0 || (was_ever_privileged() && has_io_uring());
}

bool os_dirty_prepare(struct range range)
{
    /* A seccomp filter may answer an unexpected call by killing the process. */
    if (tracker.denied || os_page_bytes() > OS_DIRTY_GRAIN_BYTES || prctl(PR_GET_SECCOMP) != 0)
        return false;
    bool reopened = tracker.process != getpid() || !descriptor_is_ours();
    if (reopened && !open_tracker())
        return false;
    struct uffdio_register request = {
        {range.low, range.high - range.low}, UFFDIO_REGISTER_MODE_WP, 0};
    bool was_unreliable = tracker.unreliable || reopened;
    tracker.unreliable = syscall(SYS_ioctl, tracker.descriptor, UFFDIO_REGISTER, &request) != 0 ||
                         may_have_pinned_pages() || (was_unreliable && !set_protection(range, 0));
    return !tracker.unreliable;
}

static bool visit_regions(int pagemap, struct range range, void (*visit)(struct range, void *),
                          void *context)
{
    /* Static for the sake of small stacks. */
    static UNSCANNED struct scan_region regions[REGIONS_AT_A_TIME];
    struct scan_request request = {
        .size = sizeof request,
        .flags = SCAN_FAILS_IF_UNTRACKED,
        .start = range.low,
        .end = range.high,
        .regions = (uintptr_t)regions,
        .region_count = REGIONS_AT_A_TIME,
        .required = PAGE_WAS_WRITTEN,
        .returned = PAGE_WAS_WRITTEN,
    };
    for (; request.start < range.high; request.start = request.walk_end) {
        long count = syscall(SYS_ioctl, pagemap, SCAN_PAGEMAP, &request);
        if (count < 0 || request.walk_end <= request.start)
            return false;
        for (long i = 0; i < count; i++)
            visit((struct range){regions[i].start, regions[i].end}, context);
    }
    return true;
}

bool os_dirty_visit(struct range range, void (*visit)(struct range, void *), void *context)
{
    int pagemap = file_open(PAGEMAP_PATH);
    if (pagemap < 0)
        return false;
    bool complete = visit_regions(pagemap, range, visit, context);
    file_close(pagemap);
    return complete;
}

void os_dirty_protect(struct range range)
{
    set_protection(range, UFFDIO_WRITEPROTECT_MODE_WP);
}

void os_dirty_unprotect(struct range range)
{
    set_protection(range, 0);
}

size_t os_page_faults(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (size_t)usage.ru_minflt : 0;
}
