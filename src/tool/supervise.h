/* supervise.h - run a program as a child, so that a report can follow it.
 *
 * Job:       record it into a temporary folder, pass signals on, and end as it ended.
 * Invariant: the program starts with the command's streams, signal mask and ignored signals.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_SUPERVISE_H
#define TOOL_SUPERVISE_H

#include "src/tool/program.h"
#include "src/tool/values.h"

struct run {
    int status; /* As wait() gives it. */
    char *folder;
    json_t *recordings; /* Their paths; the first process's leads. */
    int pid;
    bool has_survivors; /* Some of its descendants are still running. */
};

struct run supervise(const struct program *program, const char *unwind);

/* Removes the folder, unless survivors still write to it. */
void run_clean_up(struct run *run);

/* Exits with the program's status, or dies of the same signal. */
_Noreturn void run_end_alike(const struct run *run);

#endif
