#include "platform/linux/text_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct number_search {
    const char *key;
    size_t number;
};

/* Longer than any line, and static because the caller may be on a small stack. */
static UNSCANNED char buffer[8 * KIB];

int file_open(const char *path)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    pthread_setcancelstate(cancel_state, NULL);
    return descriptor;
}

void file_close(int descriptor)
{
    syscall(SYS_close, descriptor);
}

size_t file_write(int descriptor, const char *text, size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        errno = EIO; /* for a write that takes nothing and gives no reason */
        long written =
            TEMP_FAILURE_RETRY(syscall(SYS_write, descriptor, text + done, bytes - done));
        if (written <= 0)
            break;
        done += (size_t)written;
    }
    return done;
}

static bool find_line(int descriptor, line_reader *reader, void *context)
{
    size_t held = 0;
    long got;
    while ((got = syscall(SYS_read, descriptor, buffer + held, sizeof buffer - held)) > 0) {
        char *line = buffer, *end = buffer + held + got, *newline;
        for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            if (reader(line, context))
                return true;
        }
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    return false;
}

bool file_find_line(const char *path, line_reader *reader, void *context)
{
    int descriptor = file_open(path);
    if (descriptor < 0)
        return false;
    bool found = find_line(descriptor, reader, context);
    file_close(descriptor);
    return found;
}

static bool read_number(char *line, void *context)
{
    struct number_search *search = context;
    size_t key_length = strlen(search->key);
    if (strncmp(line, search->key, key_length) != 0)
        return false;
    char *end;
    long long number = strtoll(line + key_length, &end, 10);
    if (end != line + key_length && number >= 0)
        search->number = (size_t)number;
    return true;
}

size_t file_number(const char *path, const char *key, size_t fallback)
{
    struct number_search search = {key, fallback};
    file_find_line(path, read_number, &search);
    return search.number;
}

bool folder_read(int folder, line_reader *reader, void *context)
{
    static UNSCANNED _Alignas(struct dirent) char entries[8 * KIB];
    long filled;
    while ((filled = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < filled;) {
            struct dirent *entry = (void *)(entries + at);
            if (entry->d_name[0] != '.' && reader(entry->d_name, context))
                return true;
            at += entry->d_reclen;
        }
    }
    return filled == 0;
}

const char *skip_fields(const char *text, int count)
{
    for (; count > 0; count--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

struct maps_line maps_line_parse(const char *line)
{
    char *dash;
    uintptr_t low = strtoul(line, &dash, 16), high = *dash ? strtoul(dash + 1, NULL, 16) : 0;
    return (struct maps_line){{low, high}, skip_fields(line, 1), skip_fields(line, 5)};
}
