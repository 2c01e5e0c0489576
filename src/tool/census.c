#include "src/tool/census.h"

#include "src/tool/stacks.h"
#include "src/tool/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_CALLS = 8 };

int64_t snapshot_live_bytes(const json_t *snapshot)
{
    return sum_of(json_object_get(snapshot, "live"), "bytes");
}

json_t *snapshot_of_most_interest(const struct recording *recording)
{
    if (text_is(recording->header, "kind", "leaks"))
        return last_of(recording->snapshots);
    json_t *fullest = NULL, *snapshot;
    FOR_EACH_ITEM (snapshot, recording->snapshots)
        if (snapshot_live_bytes(snapshot) >= snapshot_live_bytes(fullest))
            fullest = snapshot;
    return fullest;
}

static json_t *holders_by_stack(const json_t *snapshot)
{
    json_t *table = json_object(), *live;
    FOR_EACH_ITEM (live, json_object_get(snapshot, "live")) {
        int64_t stack = number_of(live, "stack");
        if (table_get(table, stack) == NULL)
            table_put(table, stack, json_pack("{sI}", "stack", (json_int_t)stack));
        add_number(table_get(table, stack), "bytes", number_of(live, "bytes"));
        add_number(table_get(table, stack), "blocks", number_of(live, "blocks"));
    }
    return table;
}

json_t *census_holders(const struct recording *recording, const json_t *snapshot)
{
    json_t *first = json_array_get(recording->snapshots, 0), *path, *holder;
    json_auto_t *now = holders_by_stack(snapshot), *before = holders_by_stack(first);
    FOR_EACH_ITEM (path, json_object_get(snapshot, "path"))
        json_object_set(table_get(now, number_of(path, "stack")), "path", path);

    json_t *holders = json_array();
    const char *key;
    json_object_foreach (now, key, holder) {
        int64_t earlier = number_of(json_object_get(before, key), "bytes");
        if (snapshot != first)
            set_number(holder, "growth", number_of(holder, "bytes") - earlier);
        json_array_append(holders, holder);
    }
    sort_largest_first(holders, "bytes");
    return holders;
}

static void print_path(FILE *out, const struct recording *recording, const json_t *path)
{
    char *root = root_in_words(recording, json_object_get(path, "root"));
    print_line(out, "  kept alive by %s", root);
    free(root);

    json_t *step;
    FOR_EACH_ITEM (step, json_object_get(path, "steps")) {
        char *origin = stack_in_brief(recording, number_at(step, 0));
        print_line(out, "    -> %s of %s%s%s", count_phrase(number_at(step, 2), "object").text,
                   size_phrase(number_at(step, 1)).text, origin != NULL ? " from " : "",
                   origin != NULL ? origin : "");
        free(origin);
    }
    if (number_of(path, "omitted") > 0)
        print_line(out, "    (%s left out of the middle)",
                   count_phrase(number_of(path, "omitted"), "object").text);
}

static void print_holder(FILE *out, const struct recording *recording, const json_t *holder)
{
    int64_t growth = number_of(holder, "growth");
    fprintf(out, "\n%s in %s", size_phrase(number_of(holder, "bytes")).text,
            count_phrase(number_of(holder, "blocks"), "block").text);
    if (growth != 0)
        fprintf(out, " (%s%s since the first snapshot)", growth > 0 ? "+" : "",
                size_phrase(growth).text);
    print_line(out, ", allocated at:");

    json_auto_t *calls = stack_calls(recording, number_of(holder, "stack"));
    print_calls(out, calls, MOST_CALLS);
    if (json_object_get(holder, "path") != NULL)
        print_path(out, recording, json_object_get(holder, "path"));
}

void census_print(FILE *out, const struct recording *recording, const json_t *snapshot,
                  size_t most_holders)
{
    json_auto_t *holders = census_holders(recording, snapshot);
    print_line(out, "Snapshot %" PRId64 " (%s, at %s): %s%s live, from %s",
               number_of(snapshot, "id"), text_of(snapshot, "reason"),
               time_phrase(number_of(snapshot, "time")).text,
               json_is_true(json_object_get(snapshot, "sampled")) ? "an estimated " : "",
               size_phrase(snapshot_live_bytes(snapshot)).text,
               count_phrase((int64_t)json_array_size(holders), "stack").text);
    for (size_t i = 0; i < most_holders && i < json_array_size(holders); i++)
        print_holder(out, recording, json_array_get(holders, i));
}
