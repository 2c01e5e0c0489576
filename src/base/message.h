/* message.h - fatal errors, warnings and the log.
 *
 * Job:       put text where the client has asked for it.
 * Invariant: text is formatted on the stack and written with write(2), so it can be sent while the
 *            world is stopped.  Only warn() cannot: the client's procedure may use stdio.
 * Locking:   none.
 */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include "platform/compiler.h"

#include <gc.h>

enum channel { CHANNEL_OUT, CHANNEL_ERROR, CHANNEL_LOG, CHANNEL_COUNT };

struct message_options {
    int descriptors[CHANNEL_COUNT];
    GC_warn_proc warn;
    GC_abort_func on_abort;
    bool log_collections;
    bool wait_on_abort;
};

INTERNAL struct message_options messages;

PRINTF_LIKE(2) void print(enum channel channel, const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fatal(const char *format, ...);

/* libgc's warnings are a format and one word. */
#define warn(format, value) messages.warn((char *)"GC Warning: " format "\n", (GC_word)(value))
void print_warning(char *format, GC_word value);

#endif
