/* harness.h - what every benchmark program shares.
 *
 * Job:       run "PROGRAM WORKLOAD SIZE COUNT THREADS", and print its checksum and peak memory.
 * Invariant: a checksum depends on the arguments alone, never on addresses or timing.
 * Locking:   none; each thread has a job of its own.
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One thread's part of a run.  Each workload says what the size measures. */
struct job {
    size_t size;
    size_t share; /* The size, divided among the threads. */
    size_t count; /* The number of steps, divided among the threads. */
    uint64_t seed;
};

/* A table of these ends with a null name.  The function returns a checksum. */
struct workload {
    const char *name;
    uint64_t (*run)(const struct job *job);
};

struct program {
    const struct workload *const *tables; /* Ends with NULL. */
    int (*create_thread)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*join_thread)(pthread_t, void **);
};

void harness_run(const struct program *chosen, int argc, char **argv);

pthread_t start_thread(void *(*body)(void *), void *argument);
void *finish_thread(pthread_t thread);

__attribute__((noreturn)) void fail(const char *reason);

static inline void require(bool condition, const char *reason)
{
    if (!condition)
        fail(reason);
}

static inline void *allocated(void *object)
{
    require(object != NULL, "out of memory");
    return object;
}

/* Unlike a sum, this notices values that change places. */
static inline uint64_t fold(uint64_t checksum, uint64_t value)
{
    return checksum * 33 + value;
}

/* The limit must fit in 32 bits. */
static inline size_t random_below(uint64_t *seed, size_t limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 32) * limit >> 32;
}

/* From 16 bytes to 2 KiB, and mostly small. */
static inline size_t random_bytes(uint64_t *seed)
{
    return 16 + random_below(seed, (size_t)16 << random_below(seed, 8));
}

/* Writes to every page, so that memory which was only promised is paid for too. */
static inline void stamp(uint64_t *object, size_t bytes, uint64_t value)
{
    for (size_t offset = 0; offset + sizeof value <= bytes; offset += 4096)
        object[offset / sizeof value] = value;
}

/* How many recent objects a workload keeps: a power of two, and 1 MiB at most if more than one. */
enum { MAX_WINDOW = 256 };
static inline size_t window_length(size_t bytes)
{
    size_t length = MAX_WINDOW;
    while (length > 1 && length * bytes > 1 << 20)
        length /= 2;
    return length;
}

/* Each step grows a buffer by a quarter at a time, to `size` bytes. */
uint64_t grow_buffers(const struct job *job, void *(*resize)(void *, size_t),
                      void (*release)(void *));

#endif
