/* family.h - the recordings of a program's other processes.
 *
 * Job:       find the files FILE.PID and FILE.PID.N that lie beside FILE.
 * Invariant: only regular files that begin with a header are listed.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_FAMILY_H
#define TOOL_FAMILY_H

#include "src/tool/values.h"

/* Their headers, in the order of their names, each with its file's "suffix" added. */
json_t *family_of(const char *path);

/* Those of them that descend from a process.  The others were left by earlier runs. */
json_t *family_descendants(const char *path, int64_t pid);

#endif
