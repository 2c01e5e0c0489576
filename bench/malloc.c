/* malloc.c - the program that times malloc and free, whichever library provides them. */
#include "bench/harness.h"

#include <semaphore.h>
#include <stdlib.h>

enum { ALIGNMENT = 64, BATCH_LENGTH = 1024, BATCHES = 8 };

static uint64_t *stamped(void *block, size_t bytes, size_t value)
{
    stamp(allocated(block), bytes, value);
    return block;
}

/* Reads and frees a block, if there is one. */
static uint64_t consume(uint64_t checksum, uint64_t *block)
{
    if (!block)
        return checksum;
    checksum = fold(checksum, *block);
    free(block);
    return checksum;
}

static uint64_t consume_all(uint64_t checksum, uint64_t **blocks, size_t length)
{
    for (size_t i = 0; i < length; i++)
        checksum = consume(checksum, blocks[i]);
    return checksum;
}

/* A step makes a short-lived block of `size` bytes. */
static inline uint64_t churn(const struct job *job, void *(*allocate)(size_t))
{
    uint64_t *window[MAX_WINDOW] = {0}, checksum = 0;
    size_t mask = window_length(job->size) - 1;
    require(job->size >= sizeof(uint64_t), "SIZE must be at least 8");
    for (size_t step = 0; step < job->count; step++) {
        checksum = consume(checksum, window[step & mask]);
        window[step & mask] = stamped(allocate(job->size), job->size, step);
    }
    return consume_all(checksum, window, MAX_WINDOW);
}

static void *allocate_zeroed(size_t bytes)
{
    char *block = allocated(calloc(1, bytes));
    require(block[0] == 0 && block[bytes - 1] == 0, "a new block is not zeroed");
    return block;
}

static void *allocate_aligned(size_t bytes)
{
    void *block = aligned_alloc(ALIGNMENT, bytes);
    require((uintptr_t)block % ALIGNMENT == 0, "a block is not aligned");
    return block;
}

static uint64_t run_plain(const struct job *job)
{
    return churn(job, malloc);
}

static uint64_t run_zeroed(const struct job *job)
{
    return churn(job, allocate_zeroed);
}

static uint64_t run_aligned(const struct job *job)
{
    return churn(job, allocate_aligned);
}

static uint64_t run_realloc(const struct job *job)
{
    return grow_buffers(job, realloc, free);
}

/* Blocks of mixed sizes. */
struct table {
    uint64_t **blocks;
    size_t length, steps;
    uint64_t seed, checksum;
};

static struct table new_table(const struct job *job, size_t steps)
{
    uint64_t **blocks = allocated(calloc(job->share, sizeof *blocks));
    return (struct table){blocks, job->share, steps, job->seed, 0};
}

static void *replace_blocks(void *argument)
{
    struct table *table = argument;
    for (size_t step = 0; step < table->steps; step++) {
        uint64_t **slot = &table->blocks[random_below(&table->seed, table->length)];
        size_t bytes = random_bytes(&table->seed);
        table->checksum = consume(table->checksum, *slot);
        *slot = stamped(malloc(bytes), bytes, step);
    }
    return NULL;
}

static uint64_t free_table(struct table *table)
{
    uint64_t checksum = consume_all(table->checksum, table->blocks, table->length);
    free(table->blocks);
    return checksum;
}

/* A step replaces one of `size` blocks, at random. */
static uint64_t run_mixed(const struct job *job)
{
    struct table table = new_table(job, job->count);
    replace_blocks(&table);
    return free_table(&table);
}

/* The same, by a series of threads that each inherit the blocks of those that have ended. */
static uint64_t run_outlive(const struct job *job)
{
    struct table table = new_table(job, job->share);
    for (size_t step = 0; step < job->count; step += table.steps)
        finish_thread(start_thread(replace_blocks, &table));
    return free_table(&table);
}

struct channel {
    uint64_t *batches[BATCHES][BATCH_LENGTH];
    size_t batch_count;
    sem_t empty, full;
};

static void *consume_batches(void *argument)
{
    struct channel *channel = argument;
    uint64_t checksum = 0;
    for (size_t batch = 0; batch < channel->batch_count; batch++) {
        sem_wait(&channel->full);
        checksum = consume_all(checksum, channel->batches[batch % BATCHES], BATCH_LENGTH);
        sem_post(&channel->empty);
    }
    return (void *)checksum;
}

/* A step makes a block of `size` bytes, which a second thread frees. */
static uint64_t run_producer(const struct job *job)
{
    struct channel channel = {.batch_count = job->count / BATCH_LENGTH};
    sem_init(&channel.empty, 0, BATCHES);
    sem_init(&channel.full, 0, 0);
    pthread_t consumer = start_thread(consume_batches, &channel);
    for (size_t batch = 0; batch < channel.batch_count; batch++) {
        sem_wait(&channel.empty);
        for (size_t i = 0; i < BATCH_LENGTH; i++)
            channel.batches[batch % BATCHES][i] = stamped(malloc(job->size), job->size, batch + i);
        sem_post(&channel.full);
    }
    return (uint64_t)finish_thread(consumer);
}

static const struct workload workloads[] = {
    {"plain", run_plain},       {"zeroed", run_zeroed},  {"aligned", run_aligned},
    {"realloc", run_realloc},   {"mixed", run_mixed},    {"outlive", run_outlive},
    {"producer", run_producer}, {"start-up", run_mixed}, {NULL, NULL},
};

int main(int argc, char **argv)
{
    static const struct workload *const tables[] = {workloads, NULL};
    static const struct program program = {tables, pthread_create, pthread_join};
    harness_run(&program, argc, argv);
    return 0;
}
