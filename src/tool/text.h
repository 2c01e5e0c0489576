/* text.h - messages, and text for people to read.
 *
 * Job:       report failures, write sizes and times, and open the files that are asked for.
 * Invariant: no control character from a name reaches a terminal.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* The statuses of env(1), which few programs use for themselves. */
enum { EXIT_TROUBLE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* Returned by value, so that several can go in one call of printf. */
struct phrase {
    char text[48];
};

void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fail(...) fail_with(EXIT_TROUBLE, __VA_ARGS__)

/* Fails if an allocation gave NULL. */
void *must_have(void *allocation);

/* The caller frees the result. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Adds a newline, and shows control characters as question marks. */
void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct phrase size_phrase(int64_t bytes);
struct phrase time_phrase(int64_t nanoseconds);
struct phrase count_phrase(int64_t count, const char *noun);

/* Both fail with the path and the cause. */
FILE *output_open(const char *path);
void output_close(FILE *out, const char *path);

#endif
