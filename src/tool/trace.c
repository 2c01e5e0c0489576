/* trace.c - Chrome's JSON trace format, which Perfetto opens. */
#include "src/tool/exports.h"

#include "src/tool/census.h"

#include <stdlib.h>

struct trace {
    FILE *out;
    json_int_t pid;
    const char *separator;
};

static double microseconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1000;
}

/* Takes over the members that are particular to the event. */
static void write_event(struct trace *trace, const char *phase, const char *name, int64_t time,
                        json_t *members)
{
    json_auto_t *event = json_pack("{sssssfsIsI}", "ph", phase, "name", name, "ts",
                                   microseconds(time), "pid", trace->pid, "tid", trace->pid);
    json_object_update_new(event, members);
    fputs(trace->separator, trace->out);
    json_dumpf(event, trace->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    trace->separator = ",\n";
}

static void write_collection(struct trace *trace, const json_t *collection)
{
    write_event(trace, "X", text_of(collection, "scope"), number_of(collection, "start"),
                json_pack("{sfs{sO*sOsO}}", "dur", microseconds(number_of(collection, "pause")),
                          "args", "number", json_object_get(collection, "number"), "allocated",
                          json_object_get(collection, "allocated"), "live",
                          json_object_get(collection, "live")));
    json_t *phase;
    FOR_EACH_ITEM (phase, json_object_get(collection, "phases"))
        write_event(trace, "X", json_string_value(json_array_get(phase, 0)), number_at(phase, 1),
                    json_pack("{sf}", "dur", microseconds(number_at(phase, 2))));
}

static void write_usage(struct trace *trace, const json_t *usage)
{
    write_event(trace, "C", "memory", number_of(usage, "time"),
                json_pack("{s{sOsOsO}}", "args", "live", json_object_get(usage, "live"), "heap",
                          json_object_get(usage, "heap"), "rss", json_object_get(usage, "rss")));
}

static void write_snapshot(struct trace *trace, const json_t *snapshot)
{
    write_event(trace, "i", "snapshot", number_of(snapshot, "time"),
                json_pack("{sss{sOsI}}", "s", "p", "args", "id", json_object_get(snapshot, "id"),
                          "live", (json_int_t)snapshot_live_bytes(snapshot)));
}

void export_trace(FILE *out, const struct subject *subject)
{
    const struct recording *recording = subject->recording;
    struct trace trace = {out, number_of(recording->header, "pid"), ""};
    fputs("{\"traceEvents\":[\n", out);

    char *title = recording_title(recording->header);
    write_event(&trace, "M", "process_name", 0, json_pack("{s{ss}}", "args", "name", title));
    write_event(&trace, "M", "thread_name", 0, json_pack("{s{ss}}", "args", "name", "pauses"));
    free(title);

    json_t *item;
    FOR_EACH_ITEM (item, recording->collections)
        write_collection(&trace, item);
    FOR_EACH_ITEM (item, recording->usage)
        write_usage(&trace, item);
    FOR_EACH_ITEM (item, recording->snapshots)
        write_snapshot(&trace, item);
    fputs("\n]}\n", out);
}
