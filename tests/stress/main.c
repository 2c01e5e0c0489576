/* main.c - the torture program's options, rounds and watchdog. */
#include "tests/stress/stress.h"

#include "src/mark/mark.h"

#include <errno.h>
#include <gc/gleaner.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    HANG_SECONDS = 120,
    /* What stale pointers may keep of a dropped graph. */
    STALE_BYTES = 12 * MIB,
    STALE_FINALIZERS = 50,
};

/* What the watchdog is told. */
enum report { ROUND_ENDED = 'r', RUN_ENDED = 'e' };

static const struct {
    const char *name;
    long steps_per_round;
    size_t most_live_bytes; /* A larger graph is dropped. */
} modes[] = {
    [MODE_PLAIN] = {"plain", 200000, 96 * MIB},
    [MODE_COLLECT] = {"collect", 500, 4 * MIB},
    [MODE_OVERFLOW] = {"overflow", 30000, 8 * MIB},
    [MODE_SYSCALLS] = {"syscalls", 100000, 48 * MIB},
};

static const char *const collectors[] = {
    [COLLECTOR_FULL] = "full",
    [COLLECTOR_MINOR] = "minor",
    [COLLECTOR_INCREMENTAL] = "incremental",
};

enum mode mode;
enum collector collector = COLLECTOR_MINOR;
bool round_is_calm;
static uint64_t seed, seconds = 10;
static double deadline;
static int to_watchdog;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

bool time_is_up(void)
{
    return now() >= deadline;
}

/* Avoids stderr's lock, which a stopped or vanished thread may hold. */
static void say(int descriptor, const char *message)
{
    char line[512];
    snprintf(line, sizeof line, "stress --seed %" PRIu64 " --mode %s --collector %s: %s\n", seed,
             modes[mode].name, collectors[collector], message);
    (void)!write(descriptor, line, strlen(line));
}

void fail(const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    say(STDERR_FILENO, message);
    abort();
}

static void watch(int reports, pid_t watched)
{
    char report = ROUND_ENDED;
    while (report != RUN_ENDED) {
        if (poll(&(struct pollfd){.fd = reports, .events = POLLIN}, 1, HANG_SECONDS * 1000) == 0) {
            say(STDERR_FILENO, "FAILED: a round hangs");
            kill(watched, SIGABRT);
            sleep(5);
            if (getppid() == watched)
                kill(watched, SIGKILL);
            return;
        }
        if (read(reports, &report, 1) != 1) {
            say(STDERR_FILENO, "FAILED: the program died");
            return;
        }
    }
}

/* A process of its own, since a thread would be stopped with the world and die with a crash. */
static pid_t start_watchdog(void)
{
    int channel[2];
    pid_t watched = getpid(), watchdog = pipe(channel) == 0 ? fork() : -1;
    if (watchdog < 0)
        fail("cannot start the watchdog: %s", strerror(errno));
    if (watchdog == 0) {
        close(channel[1]);
        watch(channel[0], watched);
        _exit(EXIT_SUCCESS);
    }
    close(channel[0]);
    to_watchdog = channel[1];
    return watchdog;
}

static void tell_watchdog(char report)
{
    if (write(to_watchdog, &report, 1) != 1)
        fail("the watchdog is gone");
}

static void *limit_mark_stacks(void *entries)
{
    mark_limit_stacks((size_t)entries);
    return NULL;
}

static void *take_census(void *dismantle)
{
    return (void *)graph_census(dismantle != NULL);
}

static void *collect_all(void *unused)
{
    for (int i = 0; i < 4; i++) {
        GC_gcollect();
        GC_invoke_finalizers();
    }
    return unused;
}

/* The main thread never touches an object, so that its stack keeps none alive. */
static size_t call_in_thread(void *(*function)(void *), size_t argument)
{
    pthread_t thread;
    void *result;
    if (GC_pthread_create(&thread, NULL, function, (void *)argument) != 0 ||
        GC_pthread_join(thread, &result) != 0)
        fail("cannot run a thread");
    return (size_t)result;
}

static void drop_graph_and_see_it_die(void)
{
    call_in_thread(take_census, true);
    call_in_thread(collect_all, 0);
    call_in_thread(collect_all, 0);
    size_t in_use = GC_get_heap_size() - GC_get_free_bytes();
    if (in_use > STALE_BYTES)
        fail("%zu MiB are in use with nothing reachable", in_use / MIB);
    if (objects_awaiting_finalization() > STALE_FINALIZERS)
        fail("%zu unreachable objects were not finalized", objects_awaiting_finalization());
}

/* Returns the size of the graph. */
static size_t run_round(uint64_t *random)
{
    if (mode == MODE_OVERFLOW)
        GC_call_with_alloc_lock(limit_mark_stacks, (void *)((size_t)8 << random_below(random, 6)));
    if (mode == MODE_SYSCALLS)
        faults_set_period(2 + random_below(random, one_in(random, 2) ? 6 : 60));
    actors_run(random_next(random), modes[mode].steps_per_round);
    faults_set_period(0);

    size_t live_bytes = call_in_thread(take_census, false);
    if (one_in(random, 16) || live_bytes > modes[mode].most_live_bytes || time_is_up())
        drop_graph_and_see_it_die();
    return live_bytes;
}

static bool chosen_collector_is_untried(void)
{
    struct gleaner_stats stats;
    gleaner_get_stats(&stats);
    GC_word counts[] = {
        [COLLECTOR_FULL] = stats.full_collections,
        [COLLECTOR_MINOR] = stats.minor_collections,
        [COLLECTOR_INCREMENTAL] = stats.incremental_collections,
    };
    return stats.tracks_writes && counts[collector] == 0;
}

/* With failing calls, a few seconds may pass before a cycle ends in the chosen way. */
static bool may_go_on(void)
{
    static int extensions_left = 10;
    if (time_is_up() && chosen_collector_is_untried() && extensions_left-- > 0)
        deadline = now() + 2;
    return !time_is_up();
}

static struct gleaner_stats check_statistics(void)
{
    struct gleaner_stats stats;
    gleaner_get_stats(&stats);
    if (chosen_collector_is_untried())
        fail("writes are tracked, but no collection was %s", collectors[collector]);
    if (collector == COLLECTOR_FULL && stats.minor_collections + stats.incremental_collections > 0)
        fail("not every collection was a full one");
    return stats;
}

static void report_success(struct gleaner_stats stats, size_t rounds, size_t most_live_bytes)
{
    char message[384];
    snprintf(message, sizeof message,
             "passed %zu rounds, %lu full, %lu minor and %lu incremental collections%s, "
             "%lu pauses, %zu MiB allocated, up to %zu MiB live, %zu failed calls",
             rounds, stats.full_collections, stats.minor_collections, stats.incremental_collections,
             stats.tracks_writes ? "" : " (writes are not tracked)", stats.pauses,
             GC_get_total_bytes() / MIB, most_live_bytes / MIB, faults_injected());
    say(STDOUT_FILENO, message);
}

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && errno == 0;
}

static bool parse_option(const char *name, const char *value)
{
    if (strcmp(name, "--seed") == 0)
        return parse_number(value, &seed);
    if (strcmp(name, "--seconds") == 0)
        return parse_number(value, &seconds);
    if (strcmp(name, "--mode") == 0)
        for (mode = 0; mode < COUNT_OF(modes); mode++)
            if (strcmp(value, modes[mode].name) == 0)
                return true;
    if (strcmp(name, "--collector") == 0)
        for (collector = 0; collector < COUNT_OF(collectors); collector++)
            if (strcmp(value, collectors[collector]) == 0)
                return true;
    return false;
}

int main(int argc, char **argv)
{
    seed = mix((uint64_t)time(NULL) ^ (uint64_t)getpid() << 32) % 1000000000;
    for (int i = 1; i < argc; i += 2) {
        if (i + 1 == argc || !parse_option(argv[i], argv[i + 1])) {
            fputs("usage: stress [--seed N] [--seconds N] "
                  "[--mode plain|collect|overflow|syscalls] [--collector full|minor|incremental]\n",
                  stderr);
            return EXIT_USAGE;
        }
    }

    pid_t watchdog = start_watchdog();
    graph_init();
    driver_init();
    if (mode == MODE_SYSCALLS)
        GC_set_warn_proc(GC_ignore_warn_proc);
    objects_init();
    actors_init();

    uint64_t random = seed;
    size_t rounds = 0, most_live_bytes = 0;
    deadline = now() + (double)seconds;
    for (; may_go_on(); rounds++) {
        round_is_calm = collector != COLLECTOR_FULL && rounds % 2 == 0;
        size_t live_bytes = run_round(&random);
        if (live_bytes > most_live_bytes)
            most_live_bytes = live_bytes;
        tell_watchdog(ROUND_ENDED);
    }
    struct gleaner_stats stats = check_statistics();
    tell_watchdog(RUN_ENDED);
    waitpid(watchdog, NULL, 0);
    report_success(stats, rounds, most_live_bytes);
    return EXIT_SUCCESS;
}
