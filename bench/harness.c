#include "bench/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 256 };

static const struct program *program;
static const struct workload *workload;

void fail(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _Exit(EXIT_FAILURE);
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    require(program->create_thread(&thread, NULL, body, argument) == 0, "cannot start a thread");
    return thread;
}

void *finish_thread(pthread_t thread)
{
    void *result;
    require(program->join_thread(thread, &result) == 0, "cannot join a thread");
    return result;
}

uint64_t grow_buffers(const struct job *job, void *(*resize)(void *, size_t),
                      void (*release)(void *))
{
    uint64_t checksum = 0;
    for (size_t step = 0; step < job->count; step++) {
        uint64_t *buffer = allocated(resize(NULL, sizeof *buffer));
        buffer[0] = step;
        for (size_t words = 1; words < job->size / sizeof *buffer;) {
            size_t added = words / 4 + 1;
            buffer = allocated(resize(buffer, (words + added) * sizeof *buffer));
            checksum = fold(checksum, buffer[0] + buffer[words - 1]);
            stamp(buffer + words, added * sizeof *buffer, step);
            words += added;
            buffer[words - 1] = words;
        }
        release(buffer);
    }
    return checksum;
}

static const struct workload *find_workload(const char *name)
{
    for (const struct workload *const *table = program->tables; *table; table++)
        for (const struct workload *entry = *table; entry->name; entry++)
            if (strcmp(entry->name, name) == 0)
                return entry;
    fail("no workload has that name; see bench/rows.txt");
}

static size_t parse_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    require(number > 0 && *end == '\0', "SIZE, COUNT and THREADS must be positive integers");
    return (size_t)number;
}

static void *run_job(void *job)
{
    return (void *)workload->run(job);
}

static uint64_t run_jobs(size_t size, size_t count, size_t thread_count)
{
    struct job jobs[MAX_THREADS];
    pthread_t threads[MAX_THREADS];
    require(thread_count <= MAX_THREADS && thread_count <= size && thread_count <= count,
            "THREADS may not exceed 256, SIZE or COUNT");
    for (size_t i = 0; i < thread_count; i++)
        jobs[i] = (struct job){size, size / thread_count, count / thread_count, i};
    if (thread_count == 1)
        return workload->run(jobs);

    uint64_t checksum = 0;
    for (size_t i = 0; i < thread_count; i++)
        threads[i] = start_thread(run_job, &jobs[i]);
    for (size_t i = 0; i < thread_count; i++)
        checksum = fold(checksum, (uint64_t)finish_thread(threads[i]));
    return checksum;
}

/* The peak from getrusage would include the memory of whatever started this program. */
static size_t peak_kib(void)
{
    char line[256];
    size_t kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL, "cannot read /proc/self/status");
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %zu", &kib);
    fclose(status);
    return kib;
}

void harness_run(const struct program *chosen, int argc, char **argv)
{
    require(argc == 5, "the arguments are WORKLOAD SIZE COUNT THREADS");
    program = chosen;
    workload = find_workload(argv[1]);
    uint64_t sum = run_jobs(parse_number(argv[2]), parse_number(argv[3]), parse_number(argv[4]));
    printf("checksum=%" PRIu64 "\npeak_kib=%zu\n", sum, peak_kib());
}
