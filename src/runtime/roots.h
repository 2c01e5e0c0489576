/* roots.h - static roots: the data of the program and its libraries, and registered ranges.
 *
 * Job:       keep the ranges that the client adds and excludes, and give the marker all of them.
 * Invariant: a range that was added is scanned until it is removed, even if memory has run out.
 * Locking:   the calls take what they need; pushing happens with the world stopped.
 */
#ifndef RUNTIME_ROOTS_H
#define RUNTIME_ROOTS_H

#include "platform/roots.h"
#include "src/mark/descriptor.h"

INTERNAL GC_has_static_roots_func static_roots_filter;

bool roots_init(void);

void roots_add(struct range range);
/* Removes the ranges that lie wholly inside this one. */
void roots_remove(struct range range);
void roots_exclude(struct range range);
void roots_clear_exclusions(void);

void roots_push_static(void);
/* Copies the start of a fleeting range, keeping its alignment.  The copy lasts until the next. */
struct range roots_copy(struct range range);
/* Where a word of the latest copy came from.  Any other address is its own answer. */
uintptr_t roots_original_address(uintptr_t address);
/* Scans a range at once, with the care that its lifetime calls for. */
void roots_scan(struct range range, enum os_lifetime lifetime, enum pointer_rule rule);

/* Under the allocation lock. */
bool roots_is_loaded_data(uintptr_t address);
bool roots_were_added_at(uintptr_t address);
void roots_dump(void);

#endif
