#include "src/base/message.h"

#include "platform/process.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

static void print_abort_reason(const char *reason)
{
    if (reason != NULL)
        print(CHANNEL_ERROR, "gleaner: %s\n", reason);
}

struct message_options messages = {
    .descriptors = {STDOUT_FILENO, STDERR_FILENO, STDERR_FILENO},
    .warn = print_warning,
    .on_abort = print_abort_reason,
};

void print(enum channel channel, const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length > 0)
        os_write(messages.descriptors[channel], line, min_size((size_t)length, sizeof line - 1));
}

void fatal(const char *format, ...)
{
    char reason[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    messages.on_abort(reason);
    if (messages.wait_on_abort)
        for (;;)
            pause();
    abort();
}

void print_warning(char *format, GC_word value)
{
    print(CHANNEL_ERROR, format, value);
}
