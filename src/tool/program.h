/* program.h - the program that the user named.
 *
 * Job:       find it, refuse one that Gleaner cannot serve, and become it.
 * Invariant: none of the program's code runs while it is inspected.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_PROGRAM_H
#define TOOL_PROGRAM_H

#include <stdbool.h>

struct program {
    char **arguments;
    char *path;
    /* These two are NULL if the file could not be read, or was not inspected. */
    char *binary; /* For a script, its interpreter. */
    char *loader;
    bool is_script;
};

/* Searches PATH.  Unless forced, fails for a static, setuid or foreign program. */
struct program program_find(char **arguments, bool force);

/* Whether it loads Gleaner at its start, given the present environment.  Fails if it would load
 * another libgc. */
bool program_loads_collector(const struct program *program);

_Noreturn void program_become(const struct program *program);

#endif
