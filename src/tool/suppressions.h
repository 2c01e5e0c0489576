/* suppressions.h - leaks that the user does not want to hear of, in LeakSanitizer's format.
 *
 * Job:       read "leak:PATTERN" lines, and match them against stacks.
 * Invariant: a pattern matches part of a function, file or module name; only * ^ and $ are special.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_SUPPRESSIONS_H
#define TOOL_SUPPRESSIONS_H

#include "src/tool/values.h"

/* Adds the file's rules to an array, each with its "pattern".  Complains if it returns false. */
bool suppressions_read(json_t *rules, const char *path);

/* The first rule that matches any of the calls, or NULL. */
json_t *suppressions_match(const json_t *rules, const json_t *calls);

#endif
