/* process.c - the clock, futexes and output on Linux. */
#include "platform/process.h"

#include "platform/linux/text_file.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

uint64_t os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

bool os_wait(volatile unsigned *word, unsigned value, uint64_t nanoseconds)
{
    struct timespec limit = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
    int saved_errno = errno;
    long result =
        syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nanoseconds == FOREVER ? NULL : &limit);
    bool timed_out = result != 0 && errno == ETIMEDOUT;
    errno = saved_errno;
    return !timed_out;
}

void os_wake_one(volatile unsigned *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void os_wake_all(volatile unsigned *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void os_write(int descriptor, const char *text, size_t bytes)
{
    int saved_errno = errno;
    file_write(descriptor, text, bytes);
    errno = saved_errno;
}

static bool write_line(char *line, void *descriptor)
{
    size_t length = strlen(line);
    line[length] = '\n';
    os_write(*(int *)descriptor, line, length + 1);
    return false;
}

void os_write_address_map(int descriptor)
{
    file_find_line("/proc/thread-self/maps", write_line, &descriptor);
}
