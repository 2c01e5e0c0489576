/* text_file.h - read and write files without stdio, whose locks a stopped thread may hold.
 *
 * Job:       open one of the kernel's files and pass on its lines; write text whole.
 * Invariant: no call allocates or is a cancellation point, and no descriptor stays open.
 * Locking:   the allocation lock guards one buffer for lines and one for names, so like readers
 *            do not nest.
 */
#ifndef PLATFORM_LINUX_TEXT_FILE_H
#define PLATFORM_LINUX_TEXT_FILE_H

#include "platform/compiler.h"

/* Returns true to stop reading.  It may change the line. */
typedef bool line_reader(char *line, void *context);

/* Opens for reading; negative on failure. */
int file_open(const char *path);
void file_close(int descriptor);
/* Returns how much was written.  If that is not all, errno says why. */
size_t file_write(int descriptor, const char *text, size_t bytes);

/* Passes on the names in an open folder until the reader stops.  False if it cannot be read. */
bool folder_read(int folder, line_reader *reader, void *context);

const char *skip_fields(const char *text, int count);

/* A line of the list of mappings: "low-high rwxp offset device inode name". */
struct maps_line {
    struct range range;
    const char *access, *name;
};

struct maps_line maps_line_parse(const char *line);

/* Returns whether the reader stopped at a line. */
bool file_find_line(const char *path, line_reader *reader, void *context);
/* The number after the key on the first line that starts with it, or the fallback. */
size_t file_number(const char *path, const char *key, size_t fallback);

#endif
