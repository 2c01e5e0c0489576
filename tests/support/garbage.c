#include "tests/support/garbage.h"

#include <atomic_ops.h>
#include <gc.h>
#include <string.h>

static volatile AO_t deaths;

static void count_death(void *object, void *unused)
{
    (void)object, (void)unused;
    AO_fetch_and_add1(&deaths);
}

__attribute__((noinline)) void *new_watched(size_t bytes)
{
    void *object = GC_malloc(bytes);
    GC_register_finalizer_no_order(object, count_death, NULL, NULL, NULL);
    return object;
}

__attribute__((noinline)) void fill_with_watched(void *volatile *slots)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = new_watched(40);
}

__attribute__((noinline)) void wipe_stack(void)
{
    char frames[16 * 1024];
    explicit_bzero(frames, sizeof frames);
}

int collect_and_count_deaths(void)
{
    for (int i = 0; i < 3; i++) {
        wipe_stack();
        GC_gcollect();
        GC_invoke_finalizers();
    }
    return (int)AO_load(&deaths);
}

void churn(size_t bytes)
{
    for (size_t done = 0, i = 0; done < bytes; i++) {
        size_t size = 8 + i * 8 % 256;
        void *garbage = i % 3 ? GC_malloc(size) : GC_malloc_atomic(size);
        memset(garbage, 0xdd, size);
        GC_reachable_here(garbage);
        done += size;
    }
}
