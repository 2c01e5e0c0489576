/* fixture.h - a heap and a marker without the rest of the collector.
 *
 * Nothing here scans a stack or static data.  Tests name their roots, so a stale word cannot fake a
 * pass, and each can say exactly which objects must live and which must die.
 */
#ifndef TESTS_UNIT_FIXTURE_H
#define TESTS_UNIT_FIXTURE_H

#include "src/heap/kind.h"
#include "src/heap/size_class.h"
#include "src/heap/sweep.h"
#include "src/mark/mark.h"

/* For long loops: ck_assert() makes a system call even when it passes. */
#define expect(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

/* The heap */

/* Requests are not padded, so an object of a class's size fills its cell. */
void start_heap(void);
/* A zeroed object.  In a fresh span, each comes straight after the one before. */
void *new_object(unsigned kind, size_t bytes);
/* A normal object of this many words. */
void **new_words(size_t count);
/* A kind whose objects all have this descriptor. */
unsigned new_kind(uintptr_t descriptor);
/* The descriptor that calls this procedure. */
uintptr_t procedure_descriptor(GC_mark_proc procedure, uintptr_t env);
/* For a mark procedure to report a pointer with. */
void visit_word(struct GC_ms_entry *top, uintptr_t word);

/* These two end the test if no span covers the address. */
struct cell cell_at(const void *address);
struct span *span_at(const void *address);
bool is_marked(const void *address);
bool is_live(const void *address);

/* Collections */

/* Finishes the last sweep first. */
void begin_marking(struct mark_plan plan);
/* The roots must stay in place until marking ends. */
void begin_marking_from(void *const *roots, size_t count);
void finish_marking(void);
void mark_from(void *const *roots, size_t count);
void begin_sweep(void);
/* Marks, and sweeps every span. */
void collect_from(void *const *roots, size_t count);

/* Starts threads until the team has this many helpers.  Each leaves once idle for this long. */
void start_helpers(unsigned count, uint64_t idle_nanoseconds);

/* Chance */

void seed_random(uint64_t seed);
size_t random_below(size_t bound);

/* Memory and messages */

bool is_filled(const void *start, int byte, size_t bytes);
/* How much of a range of whole pages is in memory. */
size_t resident_bytes(uintptr_t start, size_t bytes);
/* While refused, no mapping can be made or grown, and so Check's assertions must wait. */
void refuse_mappings(bool refused);

/* Diverts the collector's error messages for the rest of the test. */
void capture_errors(void);
const char *captured_errors(void);
/* Runs the function in a new process.  Returns its error messages if it aborted, otherwise NULL. */
const char *last_words_of(void (*function)(void));

#endif
