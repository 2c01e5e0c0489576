/* recording.h - read the files that docs/recording-format.md describes.
 *
 * Job:       check each record, and sort the records by type.
 * Invariant: in a recording that was read, each member that record_types lists has its documented
 *            type, each number lies between 0 and NUMBER_LIMIT, and each stack or module that is
 *            used is defined or 0.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_RECORDING_H
#define TOOL_RECORDING_H

#include "src/tool/values.h"

struct recording {
    json_t *header;
    json_t *modules, *stacks; /* Tables by id. */
    json_t *collections, *usage;
    json_t *notes; /* Only the latest with each text. */
    /* The complete ones.  Each has gained the arrays "live", "path" and "leak". */
    json_t *snapshots;
    json_t *end; /* NULL unless the process exited. */
    /* The time of the latest record. */
    int64_t duration;
    /* Whether a note came after the last complete snapshot. */
    bool ends_with_note;
};

/* Complains and returns NULL if the file is unreadable or damaged. */
struct recording *recording_read(const char *path);
void recording_free(struct recording *recording);

/* The header alone, or NULL, with no complaint. */
json_t *recording_read_header(const char *path);

/* Such as "process 71 (./server -v)".  The caller frees it. */
char *recording_title(const json_t *header);

#endif
