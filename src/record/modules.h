/* modules.h - the programs and libraries that recorded addresses lie in.
 *
 * Job:       number each, and keep what a reader needs to find its symbols.
 * Invariant: an entry outlives the unloading of its module.  Number 0 stands for code in no file.
 * Locking:   the allocation lock.
 */
#ifndef RECORD_MODULES_H
#define RECORD_MODULES_H

#include "platform/compiler.h"

enum { LONGEST_BUILD_ID = 32 };

struct module {
    uintptr_t bias;
    size_t build_id_bytes;
    uint8_t build_id[LONGEST_BUILD_ID];
    const char *path; /* absolute, if the system can say */
    char name[];      /* as the loader has it, and so empty for the program itself */
};

unsigned module_at(uintptr_t address);
const struct module *module_numbered(unsigned number);
/* Where the module's file has what was loaded at this address. */
uintptr_t module_linked_address(unsigned number, uintptr_t address);

#endif
