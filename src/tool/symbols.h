/* symbols.h - names for addresses, from libdw.
 *
 * Job:       find a module's file and its debugging information, and name the functions, lines
 *            and variables at its addresses.
 * Invariant: only local files are read, and none whose build id differs from the recorded one.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_SYMBOLS_H
#define TOOL_SYMBOLS_H

#include "src/tool/values.h"

/* Where a module's machine code is linked, and where it lies in the file. */
struct code_segment {
    uint64_t address, offset, size;
    bool is_relocatable;
};

/* In each of these, "module" is a module record, or NULL for code in no file. */

/* The calls at a return address, innermost first; all but the last were inlined.  Each has an
 * "address" and, where known, a "module", "function", "file" and "line".  The array is borrowed. */
json_t *symbols_calls(const json_t *module, int64_t return_address);

/* Such as "table+16", or NULL.  The caller frees it. */
char *symbols_variable(const json_t *module, int64_t address);

bool symbols_code_segment(const json_t *module, struct code_segment *segment);

#endif
