#include "src/tool/leaks.h"

#include "src/tool/stacks.h"
#include "src/tool/suppressions.h"
#include "src/tool/text.h"

#include <stdlib.h>

enum { REPORT_VERSION = 1 };

static void add_amount(json_t *total, const json_t *leak)
{
    add_number(total, "bytes", number_of(leak, "bytes"));
    add_number(total, "blocks", number_of(leak, "blocks"));
}

static json_t *no_amount(void)
{
    return json_pack("{sisi}", "bytes", 0, "blocks", 0);
}

static json_t *rule_for(const struct recording *recording, const json_t *rules, int64_t stack)
{
    json_auto_t *calls = json_array_size(rules) > 0 ? stack_calls(recording, stack) : NULL;
    return suppressions_match(rules, calls);
}

/* What only a suppressed block points to is suppressed with it. */
static bool suppress(const struct recording *recording, const json_t *rules, const json_t *leak,
                     json_t *totals)
{
    json_t *rule = rule_for(recording, rules, number_of(leak, "stack"));
    if (rule == NULL)
        rule = rule_for(recording, rules, number_of(leak, "owner"));
    if (rule == NULL)
        return false;
    const char *pattern = text_of(rule, "pattern");
    if (json_object_get(totals, pattern) == NULL)
        json_object_set_new(totals, pattern, no_amount());
    add_amount(json_object_get(totals, pattern), leak);
    return true;
}

static void add_leak(json_t *report, json_t *groups, const struct recording *recording,
                     const json_t *leak)
{
    bool is_direct = json_is_true(json_object_get(leak, "direct"));
    int64_t stack = number_of(leak, "stack"), key = 2 * stack + is_direct;
    json_t *group = table_get(groups, key);
    if (group == NULL) {
        group = json_pack("{sbsisiso}", "direct", is_direct, "bytes", 0, "blocks", 0, "stack",
                          stack_calls(recording, stack));
        table_put(groups, key, group);
        json_array_append(json_object_get(report, "leaks"), group);
    }
    add_amount(group, leak);
    add_amount(json_object_get(report, is_direct ? "direct" : "indirect"), leak);
}

json_t *leaks_report(const struct recording *recording, const json_t *snapshot, const json_t *rules)
{
    const json_t *header = recording->header;
    json_t *report =
        json_pack("{sOsOsOsbsosos{}s[]s[]}", "pid", json_object_get(header, "pid"), "parent",
                  json_object_get(header, "parent"), "command", json_object_get(header, "command"),
                  "scanned", snapshot != NULL, "direct", no_amount(), "indirect", no_amount(),
                  "suppressed", "leaks", "notes");
    json_auto_t *groups = json_object();
    json_t *leak, *note;
    FOR_EACH_ITEM (leak, json_object_get(snapshot, "leak"))
        if (!suppress(recording, rules, leak, json_object_get(report, "suppressed")))
            add_leak(report, groups, recording, leak);
    sort_largest_first(json_object_get(report, "leaks"), "bytes");
    FOR_EACH_ITEM (note, recording->notes)
        json_array_append(json_object_get(report, "notes"), json_object_get(note, "text"));
    return report;
}

bool leaks_were_found(const json_t *report)
{
    return json_array_size(json_object_get(report, "leaks")) > 0;
}

static char *amount_in_words(const json_t *amount)
{
    return text_format("%s in %s", count_phrase(number_of(amount, "bytes"), "byte").text,
                       count_phrase(number_of(amount, "blocks"), "block").text);
}

static void print_leak(FILE *out, const json_t *leak)
{
    char *amount = amount_in_words(leak);
    print_line(out, "%s leak of %s, allocated at:",
               json_is_true(json_object_get(leak, "direct")) ? "Direct" : "Indirect", amount);
    free(amount);
    print_calls(out, json_object_get(leak, "stack"), SIZE_MAX);
    fputc('\n', out);
}

void leaks_print(FILE *out, const json_t *report)
{
    char *title = recording_title(report);
    print_line(out, "Leaks in %s:", title);
    fputc('\n', out);
    free(title);

    json_t *item;
    FOR_EACH_ITEM (item, json_object_get(report, "leaks"))
        print_leak(out, item);

    const char *pattern;
    json_object_foreach (json_object_get(report, "suppressed"), pattern, item) {
        char *amount = amount_in_words(item);
        print_line(out, "Suppressed by leak:%s: %s", pattern, amount);
        free(amount);
    }
    char *direct = amount_in_words(json_object_get(report, "direct"));
    char *indirect = amount_in_words(json_object_get(report, "indirect"));
    print_line(out, "Total: %s leaked directly, %s indirectly", direct, indirect);
    free(direct);
    free(indirect);
}

void leaks_write_json(FILE *out, json_t *reports)
{
    json_auto_t *whole = json_pack("{sssisO}", "format", "gleaner-leaks", "version", REPORT_VERSION,
                                   "processes", reports);
    json_dumpf(whole, out, JSON_INDENT(1));
    fputc('\n', out);
}
