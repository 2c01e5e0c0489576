/* main.c - the program that holds the collector's C workloads. */
#include "bench/collector.h"

int main(int argc, char **argv)
{
    static const struct workload *const tables[] = {allocator_workloads, service_workloads,
                                                    shape_workloads, thread_workloads, NULL};
    collector_run(tables, argc, argv);
    return 0;
}
