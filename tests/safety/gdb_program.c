/* gdb_program.c - collect while other threads allocate and sleep.  See gdb.sh. */
#include "tests/safety/list.h"
#include "tests/support/garbage.h"

#include <atomic_ops.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { CELLS = 1000, COLLECTIONS = 20 };

static volatile AO_t started, must_stop;

static void *work(void *unused)
{
    struct cell *list = new_list(CELLS);
    AO_fetch_and_add1(&started);
    while (!AO_load(&must_stop)) {
        churn(64 * 1024);
        usleep(1000);
    }
    if (!list_is_intact(list, CELLS))
        errx(EXIT_FAILURE, "a live list was damaged");
    return unused;
}

int main(void)
{
    pthread_t registered, foreign;
    GC_INIT();
    if (GC_pthread_create(&registered, NULL, work, NULL) != 0 ||
        pthread_create(&foreign, NULL, work, NULL) != 0)
        errx(EXIT_FAILURE, "cannot start a thread");
    while (AO_load(&started) < 2)
        usleep(1000);

    GC_word before = GC_get_gc_no();
    for (int i = 0; i < COLLECTIONS; i++) {
        GC_gcollect();
        usleep(1000);
    }
    if (GC_get_gc_no() - before < COLLECTIONS)
        errx(EXIT_FAILURE, "collections were skipped");

    AO_store(&must_stop, 1);
    GC_pthread_join(registered, NULL);
    pthread_join(foreign, NULL);
    return EXIT_SUCCESS;
}
