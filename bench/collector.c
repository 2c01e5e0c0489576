#include "bench/collector.h"

#include <gc/gc.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static uint64_t longest_pause_ns;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void end_pause(uint64_t started_ns)
{
    uint64_t length = now_ns() - started_ns;
    if (length > longest_pause_ns)
        longest_pause_ns = length;
}

/* A pause is a whole collection, or a stop of the world outside one. */
static void time_pauses(GC_EventType event)
{
    static uint64_t collection_started_ns, stop_started_ns;
    if (event == GC_EVENT_START)
        collection_started_ns = now_ns();
    else if (event == GC_EVENT_END)
        end_pause(collection_started_ns);
    else if (event == GC_EVENT_PRE_STOP_WORLD)
        stop_started_ns = now_ns();
    else if (event == GC_EVENT_POST_START_WORLD)
        end_pause(stop_started_ns);
}

void collector_run(const struct workload *const *tables, int argc, char **argv)
{
    static struct program program = {NULL, GC_pthread_create, GC_pthread_join};
    program.tables = tables;
    GC_INIT();
    GC_set_on_collection_event(time_pauses);
    harness_run(&program, argc, argv);
    printf("pause_ns=%" PRIu64 "\ncollections=%zu\nallocated_bytes=%zu\n", longest_pause_ns,
           (size_t)GC_get_gc_no(), GC_get_total_bytes());
}

struct cell *new_cell(uint64_t value, struct cell *next)
{
    struct cell *cell = allocated(GC_malloc(sizeof *cell));
    *cell = (struct cell){value, next};
    return cell;
}

struct cell *new_list(size_t length)
{
    struct cell *list = NULL;
    while (length > 0)
        list = new_cell(length--, list);
    return list;
}

uint64_t fold_list(uint64_t checksum, const struct cell *list)
{
    for (; list; list = list->next)
        checksum = fold(checksum, list->value);
    return checksum;
}
