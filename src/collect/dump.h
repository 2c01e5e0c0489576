/* dump.h - print the collector's state for a person to read.
 *
 * Job:       list roots, spans and free cells on the output channel.
 * Invariant: it changes nothing.
 * Locking:   the allocation lock.
 */
#ifndef COLLECT_DUMP_H
#define COLLECT_DUMP_H

/* Without a title, it gives the collection's number. */
void dump_heap(const char *title);
void dump_spans(void);
void dump_free_cells(unsigned kind, unsigned size_class);

#endif
