/* report.c - a recording's file, and facts about the process, on Linux. */
#include "platform/report.h"

#include "platform/linux/text_file.h"
#include "platform/memory.h"
#include "platform/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int write_all_or_none(int descriptor, const char *text, size_t bytes)
{
    size_t done = file_write(descriptor, text, bytes);
    int error = done < bytes ? errno : 0;
    if (error != 0 && done > 0)
        syscall(SYS_ftruncate, descriptor, lseek(descriptor, 0, SEEK_CUR) - (off_t)done);
    return error;
}

int os_write_file(const char *path, enum os_write_mode mode, const char *text, size_t bytes)
{
    static const int flags[] = {[OS_CREATE_NEW] = O_CREAT | O_EXCL,
                                [OS_REPLACE] = O_CREAT | O_TRUNC,
                                [OS_APPEND] = O_APPEND};
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path,
                                  O_WRONLY | O_CLOEXEC | O_NONBLOCK | flags[mode], 0666);
    if (descriptor < 0)
        return errno;
    int error = write_all_or_none(descriptor, text, bytes);
    file_close(descriptor);
    return error;
}

size_t os_read_file(const char *path, char *text, size_t capacity)
{
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return 0;
    long got = syscall(SYS_read, descriptor, text, capacity);
    file_close(descriptor);
    return got > 0 ? (size_t)got : 0;
}

size_t os_resident_bytes(void)
{
    char text[128] = "";
    os_read_file("/proc/thread-self/statm", text, sizeof text - 1);
    return strtoull(skip_fields(text, 1), NULL, 10) * os_page_bytes();
}

uint64_t os_cpu_time(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

uint64_t os_process_birth(void)
{
    const int fields_from_name_to_start_time = 20;
    char text[512] = "";
    os_read_file("/proc/self/stat", text, sizeof text - 1);
    const char *name_end = strrchr(text, ')');
    return name_end ? strtoull(skip_fields(name_end, fields_from_name_to_start_time), NULL, 10) : 0;
}

size_t os_read_command(char *text, size_t capacity)
{
    size_t bytes = os_read_file("/proc/thread-self/cmdline", text, capacity);
    if (bytes > 0)
        text[bytes - 1] = '\0';
    return bytes;
}

static UNSCANNED char mapping_name[PATH_MAX];

static bool take_name_if_holding(char *line, void *address)
{
    struct maps_line mapping = maps_line_parse(line);
    if (!range_holds(mapping.range, *(uintptr_t *)address))
        return false;
    snprintf(mapping_name, sizeof mapping_name, "%s", mapping.name);
    return true;
}

const char *os_mapping_name(uintptr_t address)
{
    bool found = file_find_line("/proc/thread-self/maps", take_name_if_holding, &address);
    return found ? mapping_name : "";
}
