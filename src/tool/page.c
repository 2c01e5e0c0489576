/* page.c - one HTML file: page.html, page.css, the data as JSON, and page.js, which draws it. */
#include "src/tool/exports.h"

#include "src/tool/built.h"
#include "src/tool/census.h"
#include "src/tool/leaks.h"
#include "src/tool/stacks.h"
#include "src/tool/statistics.h"

#include <stdlib.h>

/* Besides the last and the subject's own. */
enum { MOST_SNAPSHOTS = 10 };

/* Stacks share most of their calls, so the page lists each call once. */
struct names {
    const struct recording *recording;
    json_t *calls;
    json_t *positions; /* In "calls", by the address of the call's object. */
    json_t *stacks;    /* Arrays of positions, by id. */
};

static void name_stack(struct names *names, int64_t stack)
{
    if (table_get(names->stacks, stack) != NULL)
        return;
    json_auto_t *calls = stack_calls(names->recording, stack);
    json_t *positions = json_array(), *call;
    FOR_EACH_ITEM (call, calls) {
        if (table_get(names->positions, (intptr_t)call) == NULL) {
            table_put(names->positions, (intptr_t)call,
                      json_integer((json_int_t)json_array_size(names->calls)));
            json_array_append(names->calls, call);
        }
        json_array_append(positions, table_get(names->positions, (intptr_t)call));
    }
    table_put(names->stacks, stack, positions);
}

static void name_holder(struct names *names, json_t *holder)
{
    name_stack(names, number_of(holder, "stack"));
    json_t *path = json_object_get(holder, "path"), *step;
    if (path == NULL)
        return;
    char *root = root_in_words(names->recording, json_object_get(path, "root"));
    set_text(holder, "root", root);
    free(root);
    FOR_EACH_ITEM (step, json_object_get(path, "steps"))
        name_stack(names, number_at(step, 0));
}

static json_t *snapshot_data(struct names *names, const struct subject *subject, json_t *snapshot)
{
    json_t *holders = census_holders(subject->recording, snapshot), *holder;
    FOR_EACH_ITEM (holder, holders)
        name_holder(names, holder);
    json_auto_t *report = leaks_report(subject->recording, snapshot, subject->rules);
    return json_pack("{sOsOsOsOsbsosO}", "id", json_object_get(snapshot, "id"), "time",
                     json_object_get(snapshot, "time"), "reason",
                     json_object_get(snapshot, "reason"), "sampled",
                     json_object_get(snapshot, "sampled"), "chosen", snapshot == subject->snapshot,
                     "holders", holders, "leaks", json_object_get(report, "leaks"));
}

static json_t *snapshots_data(struct names *names, const struct subject *subject)
{
    const json_t *all = subject->recording->snapshots;
    size_t stride = (json_array_size(all) + MOST_SNAPSHOTS - 1) / MOST_SNAPSHOTS;
    json_t *shown = json_array(), *snapshot;
    FOR_EACH_ITEM (snapshot, all)
        if (snapshot_index % stride == 0 || snapshot == last_of(all) ||
            snapshot == subject->snapshot)
            json_array_append_new(shown, snapshot_data(names, subject, snapshot));
    return shown;
}

/* An array for each record, with the members that are named. */
static json_t *rows_of(const json_t *records, const char *const *members)
{
    json_t *rows = json_array(), *record;
    FOR_EACH_ITEM (record, records) {
        json_t *row = json_array();
        for (size_t i = 0; members[i] != NULL; i++)
            json_array_append(row, json_object_get(record, members[i]));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *page_data(const struct subject *subject)
{
    const struct recording *recording = subject->recording;
    json_auto_t *positions = json_object();
    struct names names = {recording, json_array(), positions, json_object()};
    return json_pack(
        "{sOsIsOsosososososo}", "header", recording->header, "duration",
        (json_int_t)recording->duration, "notes", recording->notes, "statistics",
        statistics_of(recording), "usage",
        rows_of(recording->usage, (const char *[]){"time", "rss", "heap", "live", NULL}), "pauses",
        rows_of(recording->collections, (const char *[]){"start", "pause", "scope", NULL}),
        "snapshots", snapshots_data(&names, subject), "calls", names.calls, "stacks", names.stacks);
}

/* With no "<", no name can end the element that holds the data. */
static int write_inert(const char *text, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(text[i], out);
    }
    return 0;
}

void export_page(FILE *out, const struct subject *subject)
{
    json_auto_t *data = page_data(subject);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
            built_page_html, built_page_css);
    json_dump_callback(data, write_inert, out, JSON_COMPACT);
    fprintf(out, "</script>\n<script>\n%s</script>\n", built_page_js);
}
