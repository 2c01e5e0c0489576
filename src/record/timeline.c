#include "src/record/timeline.h"

#include "platform/process.h"
#include "platform/report.h"
#include "src/heap/pool.h"
#include "src/record/recording.h"

#define RSS_LIFETIME (5 * MILLISECOND) /* reading it takes as long as a small collection */
#define LONGEST_SILENCE (10 * SECOND)

enum { MOST_PHASES = 8 };

static struct phase {
    const char *name;
    uint64_t start, end;
} phases[MOST_PHASES];
static size_t phase_count;

static struct reading {
    uint64_t time;
    size_t live, heap, rss;
} last;

void timeline_start(const char *phase)
{
    phase_count = 0;
    timeline_phase(phase);
}

void timeline_phase(const char *phase)
{
    if (!recording_is_on)
        return;
    uint64_t now = recording_time();
    if (phase_count > 0 && phases[phase_count - 1].end == 0)
        phases[phase_count - 1].end = now;
    if (phase != NULL && phase_count < MOST_PHASES)
        phases[phase_count++] = (struct phase){phase, now, 0};
}

static void read_sizes(size_t live)
{
    uint64_t now = recording_time();
    if (last.rss == 0 || now - last.time >= RSS_LIFETIME || last.heap != pool_footprint())
        last = (struct reading){.time = now, .rss = os_resident_bytes()};
    last.live = live;
    last.heap = pool_footprint();
}

static void end_with_sizes(void)
{
    record_put(",\"live\":%zu,\"heap\":%zu,\"rss\":%zu", last.live, last.heap, last.rss);
    record_end();
}

void timeline_write_collection(struct timeline_entry entry)
{
    timeline_phase(NULL);
    if (!recording_is_on || phase_count == 0)
        return;
    read_sizes(entry.live);
    record_begin("collection");
    record_put(",\"number\":%zu,\"scope\":\"%s\",\"start\":%zu,\"pause\":%zu,\"phases\":[",
               entry.number, entry.scope, (size_t)phases[0].start, (size_t)entry.pause);
    for (size_t i = 0; i < phase_count; i++)
        record_put("%s[\"%s\",%zu,%zu]", i ? "," : "", phases[i].name, (size_t)phases[i].start,
                   (size_t)(phases[i].end - phases[i].start));
    record_put("],\"allocated\":%zu", entry.allocated);
    end_with_sizes();
    phase_count = 0;
    recording_flush_if_due();
}

void timeline_write_usage(size_t live)
{
    struct reading before = last;
    read_sizes(live);
    if (last.live == before.live && last.heap == before.heap && last.rss == before.rss &&
        last.time - before.time < LONGEST_SILENCE) {
        last = before;
        return;
    }
    record_begin("usage");
    record_put(",\"time\":%zu", (size_t)recording_time());
    end_with_sizes();
}

void timeline_write_end(void)
{
    record_begin("end");
    record_put(",\"time\":%zu,\"cpu\":%zu", (size_t)recording_time(), (size_t)os_cpu_time());
    record_end();
}

void timeline_reset(void)
{
    phase_count = 0;
    last = (struct reading){0};
}
