/* options.h - the command line.
 *
 * Job:       parse and check each command's options, and print the help.
 * Invariant: nothing after the program's name is read as an option.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "src/tool/values.h"

enum { LAST_SNAPSHOT = -1 };

/* A member is 0 or NULL where its option was not given and has no default. */
struct options {
    bool stats, force;
    const char *mode, *unwind;
    const char *output, *json, *html, *pprof, *trace;
    json_t *rules; /* Suppressions. */
    int error_status, pid, snapshot, top;
    char **operands; /* Ends with NULL. */
};

/* "arguments" begins with the command's name, and "accepted" names its options, as in " a b ". */
struct options options_parse(char **arguments, const char *accepted, bool takes_program);

int options_number(const char *what, const char *text, int least, int most);
_Noreturn void options_print_help(void);

#endif
