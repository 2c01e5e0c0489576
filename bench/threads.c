/* threads.c - starting, stopping and blocking threads, the allocation lock, and fork. */
#include "bench/collector.h"

#include <gc/gc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *build_list(void *length)
{
    return (void *)fold_list(0, new_list((size_t)length));
}

/* A step starts and joins a thread that allocates `size` objects. */
static uint64_t run_spawn(const struct job *job)
{
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step++) {
        pthread_t thread = start_thread(build_list, (void *)job->size);
        checksum = fold(checksum, (uint64_t)finish_thread(thread));
    }
    return checksum;
}

static void *hold_list(void *barrier)
{
    struct cell *list = new_list(100);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return (void *)fold_list(0, list);
}

/* A step is a collection that must stop `size` idle threads. */
static uint64_t run_stop(const struct job *job)
{
    pthread_t *threads = allocated(calloc(job->share, sizeof *threads));
    pthread_barrier_t barrier;
    uint64_t checksum = 0;
    pthread_barrier_init(&barrier, NULL, (unsigned)job->share + 1);
    for (size_t i = 0; i < job->share; i++)
        threads[i] = start_thread(hold_list, &barrier);
    pthread_barrier_wait(&barrier);
    for (size_t step = 0; step < job->count; step++)
        GC_gcollect();
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < job->share; i++)
        checksum = fold(checksum, (uint64_t)finish_thread(threads[i]));
    pthread_barrier_destroy(&barrier);
    free(threads);
    return checksum;
}

static void *read_list(void *list)
{
    return (void *)fold_list(0, list);
}

/* A step reads a list of `size` objects from inside the wrapper. */
static uint64_t call_through(const struct job *job, void *(*wrapper)(GC_fn_type, void *))
{
    struct cell *list = new_list(job->size);
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step++)
        checksum = fold(checksum, (uint64_t)wrapper(read_list, list));
    GC_reachable_here(list);
    return checksum;
}

static uint64_t run_blocking(const struct job *job)
{
    return call_through(job, GC_do_blocking);
}

static uint64_t run_lock(const struct job *job)
{
    return call_through(job, GC_call_with_alloc_lock);
}

/* A step forks with `size` objects alive.  The child collects, allocates and reads them. */
static uint64_t run_fork(const struct job *job)
{
    struct cell *list = new_list(job->share);
    uint64_t expected = fold_list(0, list);
    for (size_t step = 0; step < job->count; step++) {
        GC_atfork_prepare();
        pid_t child = fork();
        if (child == 0) {
            GC_atfork_child();
            GC_gcollect();
            new_list(1000);
            _exit(fold_list(0, list) != expected);
        }
        GC_atfork_parent();
        int status;
        require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a child failed");
    }
    return fold_list(expected, list);
}

const struct workload thread_workloads[] = {
    {"spawn", run_spawn}, {"stop", run_stop}, {"blocking", run_blocking},
    {"lock", run_lock},   {"fork", run_fork}, {NULL, NULL},
};
