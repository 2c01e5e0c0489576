#include "src/tool/statistics.h"

#include "src/tool/text.h"

#include <stdlib.h>

/* Frees the text. */
static void add_row(json_t *rows, const char *label, char *text)
{
    json_array_append_new(rows, json_pack("[ss]", label, text));
    free(text);
}

static void add_collections(json_t *rows, const json_t *collections)
{
    json_auto_t *counts = json_object();
    json_t *item;
    FOR_EACH_ITEM (item, collections)
        if (!text_is(item, "scope", "step"))
            add_number(counts, text_of(item, "scope"), 1);

    char *text = NULL;
    const char *scope;
    json_object_foreach (counts, scope, item) {
        char *longer = text_format("%s%s%" JSON_INTEGER_FORMAT " %s", text != NULL ? text : "",
                                   text != NULL ? ", " : "", json_integer_value(item), scope);
        free(text);
        text = longer;
    }
    add_row(rows, "Collections", text != NULL ? text : text_format("none"));
}

static struct phrase pause_at(const json_t *longest_first, size_t percentile)
{
    size_t rank = json_array_size(longest_first) * (100 - percentile) / 100;
    return time_phrase(number_of(json_array_get(longest_first, rank), "pause"));
}

static void add_pauses(json_t *rows, const struct recording *recording)
{
    json_auto_t *pauses = json_copy(recording->collections);
    sort_largest_first(pauses, "pause");
    add_row(rows, "Pauses",
            text_format("median %s, p99 %s, max %s", pause_at(pauses, 50).text,
                        pause_at(pauses, 99).text, pause_at(pauses, 100).text));

    int64_t total = sum_of(pauses, "pause");
    double share = total > 0 ? 100 * (double)total / (double)recording->duration : 0;
    add_row(rows, "Collector's share",
            text_format("%.1f%% of the time (%s paused)", share, time_phrase(total).text));
    add_row(rows, "Allocated",
            text_format("%s up to the last pause", size_phrase(sum_of(pauses, "allocated")).text));
}

static void add_size(json_t *rows, const char *label, const json_t *usage, const char *member)
{
    add_row(rows, label,
            text_format("peak %s, last %s", size_phrase(largest_of(usage, member)).text,
                        size_phrase(number_of(last_of(usage), member)).text));
}

json_t *statistics_of(const struct recording *recording)
{
    json_t *rows = json_array();
    struct phrase duration = time_phrase(recording->duration);
    add_row(rows, "Time",
            recording->end != NULL
                ? text_format("%s, using %s of CPU time", duration.text,
                              time_phrase(number_of(recording->end, "cpu")).text)
                : text_format("%s recorded; still running, or ended abruptly", duration.text));
    add_collections(rows, recording->collections);
    if (json_array_size(recording->collections) > 0)
        add_pauses(rows, recording);
    if (json_array_size(recording->usage) > 0) {
        add_size(rows, "Live", recording->usage, "live");
        add_size(rows, "Heap", recording->usage, "heap");
        add_size(rows, "RSS", recording->usage, "rss");
    }
    return rows;
}

void statistics_print(FILE *out, const struct recording *recording)
{
    char *title = recording_title(recording->header);
    print_line(out, "Statistics of %s:", title);
    free(title);

    json_auto_t *rows = statistics_of(recording);
    json_t *row;
    FOR_EACH_ITEM (row, rows)
        print_line(out, "  %-18s %s", json_string_value(json_array_get(row, 0)),
                   json_string_value(json_array_get(row, 1)));
}
