/* collector.h - the harness, for programs that use libgc's API.
 *
 * Job:       start the collector, time its pauses, and offer the lists that workloads build.
 * Invariant: only libgc's API is used, so one binary runs on either collector.
 * Locking:   pauses are timed under the allocation lock.
 */
#ifndef BENCH_COLLECTOR_H
#define BENCH_COLLECTOR_H

#include "bench/harness.h"

extern const struct workload allocator_workloads[], service_workloads[], shape_workloads[],
    thread_workloads[];

void collector_run(const struct workload *const *tables, int argc, char **argv);

struct cell {
    uint64_t value;
    struct cell *next;
};

struct cell *new_cell(uint64_t value, struct cell *next);
struct cell *new_list(size_t length);
uint64_t fold_list(uint64_t checksum, const struct cell *list);

#endif
