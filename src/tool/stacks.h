/* stacks.h - a recording's stacks and roots, by name.
 *
 * Job:       turn ids and addresses into calls, and print them.
 * Invariant: names are looked up only when asked for, since debugging information is slow to load.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_STACKS_H
#define TOOL_STACKS_H

#include "src/tool/recording.h"

#include <stdio.h>

/* A new array of the recorded frames, from the one that called the allocator outwards. */
json_t *stack_frames(const struct recording *recording, int64_t stack);

/* A new array of calls, as symbols_calls() gives them, from the innermost out to main(). */
json_t *stack_calls(const struct recording *recording, int64_t stack);

void print_calls(FILE *out, const json_t *calls, size_t most);

/* The callers free these.  The unknown stack gives NULL. */
char *stack_in_brief(const struct recording *recording, int64_t stack);
char *root_in_words(const struct recording *recording, const json_t *root);

#endif
