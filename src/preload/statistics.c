/* statistics.c - glibc's calls for tuning and inspecting malloc, answered for this heap. */
#include "src/base/alloc_lock.h"
#include "src/preload/room.h"
#include "src/preload/setup.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>

/* Its parameters describe glibc's own design. */
int mallopt(int parameter, int value)
{
    (void)parameter, (void)value;
    return 1;
}

int malloc_trim(size_t padding)
{
    (void)padding;
    preload_enter();
    return room_trim();
}

struct mallinfo2 mallinfo2(void)
{
    alloc_lock_acquire();
    size_t total = pool_footprint(), used = room_used_bytes();
    struct mallinfo2 figures = {.arena = total,
                                .uordblks = used,
                                .fordblks = total - used,
                                .keepcost = pool_usage.resident_free};
    alloc_lock_release();
    return figures;
}

static int clamped(size_t bytes)
{
    return (int)min_size(bytes, INT_MAX);
}

struct mallinfo mallinfo(void)
{
    struct mallinfo2 figures = mallinfo2();
    return (struct mallinfo){.arena = clamped(figures.arena),
                             .uordblks = clamped(figures.uordblks),
                             .fordblks = clamped(figures.fordblks),
                             .keepcost = clamped(figures.keepcost)};
}

void malloc_stats(void)
{
    struct mallinfo2 figures = mallinfo2();
    (void)fprintf(stderr, "system bytes     = %10zu\nin use bytes     = %10zu\n", figures.arena,
                  figures.uordblks);
}

int malloc_info(int options, FILE *stream)
{
    if (options != 0) {
        errno = EINVAL;
        return -1;
    }
    struct mallinfo2 figures = mallinfo2();
    int written = fprintf(stream,
                          "<malloc version=\"1\">\n<total type=\"rest\" size=\"%zu\"/>\n"
                          "<system type=\"current\" size=\"%zu\"/>\n</malloc>\n",
                          figures.fordblks, figures.arena);
    return written < 0 ? -1 : 0;
}
