#include "src/tool/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void *must_have(void *allocation)
{
    if (allocation == NULL) {
        fputs("gleaner: out of memory\n", stderr);
        exit(EXIT_TROUBLE);
    }
    return allocation;
}

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    return must_have(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

static void print_list(FILE *out, const char *prefix, const char *format, va_list arguments)
{
    char *text = format_list(format, arguments);
    for (unsigned char *at = (unsigned char *)text; *at != '\0'; at++) {
        /* Terminals also obey U+0080 to U+009F. */
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f)
            at[0] = at[1] = '?';
        else if (iscntrl(*at))
            *at = '?';
    }
    fprintf(out, "%s%s\n", prefix, text);
    free(text);
}

void print_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(out, "", format, arguments);
    va_end(arguments);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(stderr, "gleaner: ", format, arguments);
    va_end(arguments);
}

void fail_with(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_list(stderr, "gleaner: ", format, arguments);
    va_end(arguments);
    exit(status);
}

static struct phrase scaled_phrase(int64_t amount, double step, const char *const *units)
{
    double scaled = (double)amount;
    size_t unit = 0;
    for (; (scaled >= step || scaled <= -step) && units[unit + 1] != NULL; unit++)
        scaled /= step;

    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*f %s", unit == 0 ? 0 : 1, scaled, units[unit]);
    return phrase;
}

struct phrase size_phrase(int64_t bytes)
{
    return scaled_phrase(bytes, 1024, (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

struct phrase time_phrase(int64_t nanoseconds)
{
    return scaled_phrase(nanoseconds, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
}

struct phrase count_phrase(int64_t count, const char *noun)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRId64 " %s%s", count, noun,
             count == 1 ? "" : "s");
    return phrase;
}

FILE *output_open(const char *path)
{
    FILE *out = fopen(path, "we");
    if (out == NULL)
        fail("cannot write %s: %s", path, strerror(errno));
    return out;
}

void output_close(FILE *out, const char *path)
{
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        fail("cannot write %s: %s", path, strerror(errno));
}
