/* mappings.h - all the memory of the process, and the pointers that the kernel holds for it.
 *
 * Job:       list mappings, find the pages that can hold data, and read them without a fault.
 * Invariant: under a seccomp filter only ordinary calls are made.  No descriptor outlives a survey.
 *            A call that cannot vouch for its answer returns the reason, and otherwise NULL.
 * Locking:   the world is stopped, but for os_count_filters().
 */
#ifndef PLATFORM_MAPPINGS_H
#define PLATFORM_MAPPINGS_H

#include "platform/compiler.h"

struct os_mapping {
    struct range range;
    bool readable, writable, shared;
    bool on_disk;
};

/* How many seccomp filters there are; SIZE_MAX if there are some but the kernel will not say. */
size_t os_count_filters(void);

void os_survey_begin(void);
void os_survey_end(void);

/* Leaves out devices.  The visitor returns false if it has no memory. */
const char *os_list_mappings(bool (*visit)(const struct os_mapping *mapping));
/* Visits the parts of the mapping to which the process may have written, in order. */
void os_visit_written(const struct os_mapping *mapping, void (*visit)(struct range, void *),
                      void *context);
/* Copies up to the first page that cannot be read, and returns the count. */
size_t os_read_memory(void *target, uintptr_t source, size_t bytes);
/* Whether that reads pages that the program has protected. */
bool os_reads_protected_pages(void);

/* Visits the user data of epoll, the values of timers and the caller's signal stack. */
const char *os_visit_kernel_words(void (*visit)(uintptr_t word));

#endif
