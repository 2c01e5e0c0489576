/* ask.h - get a snapshot from a running program.
 *
 * Job:       make the request, and read the recording that the answer names.
 * Invariant: the answer comes from the process that was asked, and the last snapshot is a new one.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_ASK_H
#define TOOL_ASK_H

#include "src/tool/recording.h"

/* The pid may also be that of the gleaner command that runs the program.  Fails with the reason if
 * there is no snapshot.  The caller frees the path. */
struct recording *ask_for_snapshot(int pid, char **path);

#endif
