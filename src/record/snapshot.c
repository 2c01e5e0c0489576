#include "src/record/snapshot.h"

#include "platform/process.h"
#include "src/base/meta.h"
#include "src/record/call_stacks.h"
#include "src/record/definitions.h"
#include "src/record/recording.h"

#define SHORTEST_GAP (250 * MILLISECOND)
#define LONGEST_GAP (60 * SECOND)

enum {
    TIME_FOR_EACH_SPENT = 50,
    LEAST_SEARCHED_OBJECTS = 30000,
    NANOSECONDS_FOR_EACH_OBJECT = 5000, /* of running, that pay for searching one more */
};

static unsigned last_id;
static uint64_t began_at, ended_at, due_at = SHORTEST_GAP;
static enum snapshot_reason current_reason;
static struct tally *live; /* by stack */
static size_t stack_count;

void snapshot_begin(enum snapshot_reason reason, bool sampled)
{
    static const char *const reasons[] = {"periodic", "request", "exit"};
    current_reason = reason;
    began_at = recording_time();
    live = meta_alloc((call_stacks_count() + 1) * sizeof *live);
    stack_count = live ? call_stacks_count() + 1 : 0;
    if (live == NULL)
        record_note("a snapshot lacks its live memory, since there was no room to count it");
    record_begin("snapshot");
    record_put(",\"id\":%u,\"time\":%zu,\"reason\":\"%s\",\"sampled\":%s", ++last_id,
               (size_t)began_at, reasons[reason], sampled ? "true" : "false");
    record_end();
}

void snapshot_count_live(unsigned stack, struct tally tally)
{
    if (stack < stack_count) {
        live[stack].bytes += tally.bytes;
        live[stack].blocks += tally.blocks;
    }
}

static void begin_with_tally(const char *type, unsigned stack, struct tally tally)
{
    define_stack(stack);
    record_begin(type);
    record_put(",\"stack\":%u,\"bytes\":%zu,\"blocks\":%zu", stack, tally.bytes, tally.blocks);
}

void snapshot_write_leak(unsigned stack, bool direct, unsigned owner, struct tally tally)
{
    define_stack(direct ? 0 : owner);
    begin_with_tally("leak", stack, tally);
    record_put(",\"direct\":%s", direct ? "true" : "false");
    if (!direct)
        record_put(",\"owner\":%u", owner);
    record_end();
}

/* Keeps the list in order, largest first. */
static void rank(struct holders *holders, unsigned stack)
{
    size_t place = holders->count;
    holders->count = min_size(place + 1, MOST_HOLDERS);
    for (; place > 0 && live[holders->stacks[place - 1]].bytes < live[stack].bytes; place--)
        if (place < MOST_HOLDERS)
            holders->stacks[place] = holders->stacks[place - 1];
    if (place < MOST_HOLDERS)
        holders->stacks[place] = stack;
}

static struct holders write_live(void)
{
    struct holders holders = {0};
    for (unsigned stack = 0; stack < stack_count; stack++) {
        if (live[stack].blocks == 0)
            continue;
        begin_with_tally("live", stack, live[stack]);
        record_end();
        if (stack != 0)
            rank(&holders, stack);
    }
    return holders;
}

static size_t search_budget(void)
{
    if (current_reason == SNAPSHOT_REQUEST)
        return SIZE_MAX;
    /* The last one is what a short run's report shows, so it may take some tens of milliseconds. */
    const size_t least_at_exit = 512 << 10;
    if (current_reason == SNAPSHOT_EXIT)
        return least_at_exit + began_at / NANOSECONDS_FOR_EACH_OBJECT;
    return LEAST_SEARCHED_OBJECTS + (began_at - ended_at) / NANOSECONDS_FOR_EACH_OBJECT;
}

void snapshot_end(provenance_finder *provenance_of, uint64_t other_time)
{
    paths_write(write_live(), provenance_of, search_budget());
    record_begin("snapshot_end");
    record_put(",\"id\":%u", last_id);
    record_end();
    meta_free(live, stack_count * sizeof *live);
    ended_at = recording_time();
    uint64_t gap = min_size(max_size(ended_at / 8, SHORTEST_GAP), LONGEST_GAP);
    due_at = ended_at + max_size(gap, (ended_at - began_at + other_time) * TIME_FOR_EACH_SPENT);
}

bool snapshot_is_due(void)
{
    return recording_is_on && recording_time() >= due_at;
}

void snapshot_postpone(void)
{
    due_at = 2 * recording_time() + SHORTEST_GAP;
}

void snapshots_reset(void)
{
    last_id = 0;
    ended_at = 0;
    due_at = SHORTEST_GAP;
}
