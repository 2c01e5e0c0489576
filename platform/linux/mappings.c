/* mappings.c - survey the address space through /proc. */
#include "platform/mappings.h"

#include "platform/linux/pagemap.h"
#include "platform/linux/text_file.h"
#include "platform/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SELF "/proc/thread-self/"
#define ALWAYS_READ_BYTES (16 * MIB)

struct listing {
    bool (*visit)(const struct os_mapping *mapping);
    const char *doubt;
    bool reached_stack;
};

/* A process that has dropped privileges can open neither file. */
static struct {
    int pagemap, memory;
    bool filtered, swap_in_use;
} survey;

size_t os_count_filters(void)
{
    if (syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) == 0)
        return 0;
    return file_number(SELF "status", "Seccomp_filters:", SIZE_MAX);
}

void os_survey_begin(void)
{
    survey.filtered = os_count_filters() > 0;
    survey.swap_in_use = file_number("/proc/meminfo", "SwapTotal:", 1) !=
                         file_number("/proc/meminfo", "SwapFree:", 0);
    survey.pagemap = file_open(PAGEMAP_PATH);
    survey.memory = file_open(SELF "mem");
}

void os_survey_end(void)
{
    if (survey.pagemap >= 0)
        file_close(survey.pagemap);
    if (survey.memory >= 0)
        file_close(survey.memory);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_in_memory(const char *name)
{
    return *name != '/' || starts_with(name, "/dev/zero") || starts_with(name, "/dev/shm/") ||
           starts_with(name, "/memfd:") || starts_with(name, "/SYSV");
}

static bool is_device(const char *name)
{
    bool from_kernel = starts_with(name, "[v") || starts_with(name, "anon_inode:");
    return from_kernel || starts_with(name, "/sys/") ||
           (starts_with(name, "/dev/") && !is_in_memory(name) && !strstr(name, "hugepages"));
}

static bool read_mapping(char *line, void *context)
{
    struct listing *listing = context;
    struct maps_line parts = maps_line_parse(line);
    const char *name = parts.name;
    struct os_mapping mapping = {
        .range = parts.range,
        .readable = parts.access[0] == 'r',
        .writable = parts.access[1] == 'w',
        .shared = parts.access[3] == 's',
        .on_disk = !is_in_memory(name),
    };
    listing->reached_stack |= range_holds(mapping.range, (uintptr_t)&mapping);
    if (starts_with(name, "anon_inode:[io_uring]") || starts_with(name, "/[aio]"))
        listing->doubt = "the kernel may hold pointers for asynchronous I/O";
    else if (!is_device(name) && !listing->visit(&mapping))
        listing->doubt = "there is no memory for the list of mappings";
    return listing->doubt != NULL;
}

const char *os_list_mappings(bool (*visit)(const struct os_mapping *mapping))
{
    struct listing listing = {visit, NULL, false};
    file_find_line(SELF "maps", read_mapping, &listing);
    if (listing.doubt == NULL && !listing.reached_stack)
        return "/proc cannot be read";
    return listing.doubt;
}

/* These set the low bit of a byte for each page that may hold data, or fail. */
static bool find_own_pages(uintptr_t start, size_t pages, uint8_t *flags)
{
    if (!pagemap_read(survey.pagemap, start, pages, flags))
        return false;
    for (size_t i = 0; i < pages; i++)
        flags[i] = flags[i] == PAGE_TOUCHED;
    return true;
}

static bool find_resident_pages(uintptr_t start, size_t pages, uint8_t *flags)
{
    return !survey.filtered && !survey.swap_in_use &&
           syscall(SYS_mincore, start, pages * os_page_bytes(), flags) == 0;
}

static bool find_pages(const struct os_mapping *mapping, uintptr_t start, size_t pages,
                       uint8_t *flags)
{
    if (!mapping->shared)
        return find_own_pages(start, pages, flags) || find_resident_pages(start, pages, flags);
    /* What was written to a file may have left memory. */
    bool small = mapping->range.high - mapping->range.low <= ALWAYS_READ_BYTES;
    return !(mapping->on_disk && (mapping->writable || small)) &&
           find_resident_pages(start, pages, flags);
}

void os_visit_written(const struct os_mapping *mapping, void (*visit)(struct range, void *),
                      void *context)
{
    static uint8_t flags[PAGES_AT_A_TIME];
    size_t page_bytes = os_page_bytes();
    uintptr_t at = align_down(mapping->range.low, page_bytes), run = mapping->range.low;
    while (at < mapping->range.high) {
        size_t pages = min_size((mapping->range.high - at - 1) / page_bytes + 1, PAGES_AT_A_TIME);
        if (!find_pages(mapping, at, pages, flags))
            memset(flags, true, pages);
        for (size_t i = 0; i < pages; i++, at += page_bytes) {
            if (flags[i] & 1)
                continue;
            if (run < at)
                visit((struct range){run, at}, context);
            run = at + page_bytes;
        }
    }
    if (run < mapping->range.high)
        visit((struct range){run, mapping->range.high}, context);
}

bool os_reads_protected_pages(void)
{
    /* A kernel may be set to refuse it. */
    void *page = mmap(NULL, os_page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char byte;
    if (page == MAP_FAILED)
        return false;
    bool reads = os_read_memory(&byte, (uintptr_t)page, 1) == 1;
    os_unmap(page, os_page_bytes());
    return reads;
}

size_t os_read_memory(void *target, uintptr_t source, size_t bytes)
{
    if (survey.memory >= 0) {
        long copied = syscall(SYS_pread64, survey.memory, target, bytes, source);
        return copied < 0 ? 0 : (size_t)copied;
    }
    if (!survey.filtered)
        return os_copy_readable(target, source, bytes);
    size_t readable = os_readable_end((struct range){source, source + bytes}) - source;
    memcpy(target, (const void *)source, readable);
    return readable;
}
