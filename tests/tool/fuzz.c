/* The readers take any input, and whatever they accept can be shown in every form.
 *
 * Each loop index is a seed, so a failure can be repeated.
 */
#include "src/tool/census.h"
#include "src/tool/exports.h"
#include "src/tool/leaks.h"
#include "src/tool/statistics.h"
#include "src/tool/suppressions.h"
#include "src/tool/text.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SEEDS = 4, ROUNDS = 500, CAPACITY = 8192 };

struct input {
    char bytes[CAPACITY];
    size_t length;
};

/* clang-format off */
static const char *const fragments[] = {
    "0", "1", "2", "-1", "4611686018427387903", "9223372036854775807", "1e99", "null", "true", "[]",
    "{}", "[[]]", "\"\"", "\"%n\"", "\"/\"", "\"/dev/zero\"", "\"/proc/self/exe\"", "\"\\u0000\"",
    "\"leak\"", "\"live\"", "\"snapshot\"", "\"header\"", "\"leaks\"", "\n", "\\", "[", "*", "^", "$",
    "\xff"};
/* clang-format on */

static size_t below(size_t limit)
{
    return (size_t)random() % limit;
}

static void splice(struct input *input, size_t at, size_t removed, const char *text, size_t added)
{
    if (input->length - removed + added >= CAPACITY)
        return;
    memmove(input->bytes + at + added, input->bytes + at + removed,
            input->length - at - removed + 1);
    memcpy(input->bytes + at, text, added);
    input->length += added - removed;
}

/* Most changes keep the syntax, so that they reach the code behind the parser. */
static void mutate(struct input *input)
{
    size_t at = below(input->length + 1), choice = below(8);
    const char *fragment = fragments[below(COUNT_OF(fragments))];
    char byte = (char)random();
    at += strcspn(input->bytes + at, choice < 5 ? ":[" : choice == 5 ? "\n" : "\"*l");
    if (at >= input->length)
        return;
    if (choice < 5)
        splice(input, at + 1, strcspn(input->bytes + at + 1, ",]}\n"), fragment, strlen(fragment));
    else if (choice == 5)
        splice(input, at, 1 + strcspn(input->bytes + at + 1, "\n"), "", 0);
    else if (choice == 6)
        splice(input, at, 0, fragment, strlen(fragment));
    else
        splice(input, at, 1, &byte, 1);
}

/* Returns the path of a changed copy, which lasts until the next call. */
static const char *mutant_of(struct input input)
{
    static int file;
    static char *path;
    if (path == NULL) {
        file = memfd_create("mutant", 0);
        path = text_format("/proc/self/fd/%d", file);
    }
    for (size_t changes = 1 + below(3); changes > 0; changes--)
        mutate(&input);
    ck_assert_int_eq(ftruncate(file, 0), 0);
    ck_assert_int_eq(pwrite(file, input.bytes, input.length, 0), (ssize_t)input.length);
    return path;
}

static void begin(int seed)
{
    srandom((unsigned)seed + 1);
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
}

static char *exported(void (*write)(FILE *, const struct subject *), const struct subject *subject)
{
    static char *text;
    static size_t length;
    FILE *out = open_memstream(&text, &length);
    write(out, subject);
    fclose(out);
    return text;
}

static void check_json(const char *text)
{
    json_auto_t *value = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    ck_assert_msg(json_is_object(value), "not JSON: %.200s", text);
}

static void write_texts(FILE *out, const struct subject *subject)
{
    statistics_print(out, subject->recording);
    json_t *snapshot;
    FOR_EACH_ITEM (snapshot, subject->recording->snapshots) {
        census_print(out, subject->recording, snapshot, SIZE_MAX);
        json_auto_t *report = leaks_report(subject->recording, snapshot, NULL);
        ck_assert_ptr_nonnull(report);
        leaks_print(out, report);
    }
    export_pprof(out, subject);
}

static void show_in_every_form(const struct recording *recording)
{
    struct subject subject = {recording, snapshot_of_most_interest(recording), NULL};
    char *texts = exported(write_texts, &subject), *trace = exported(export_trace, &subject);
    char *page = exported(export_page, &subject);
    ck_assert_ptr_null(strchr(texts, '\033'));
    check_json(trace);
    ck_assert_ptr_null(strstr(page, "<img"));
    const char *opening = "application/json\">";
    check_json(strstr(page, opening) + strlen(opening));
    free(page);
    free(trace);
    free(texts);
}

START_TEST(a_changed_recording_is_refused_or_shown)
{
    begin(_i);
    struct input original = {0};
    char *path = text_format("%s/tests/tool/version-1.jsonl", getenv("srcdir") ?: ".");
    FILE *file = fopen(path, "r");
    ck_assert_msg(file != NULL, "cannot read %s; set srcdir", path);
    free(path);
    original.length = fread(original.bytes, 1, CAPACITY - 1, file);
    fclose(file);

    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct recording *recording = recording_read(mutant_of(original));
        if (recording == NULL)
            continue;
        accepted++;
        show_in_every_form(recording);
        recording_free(recording);
    }
    ck_assert_int_gt(accepted, ROUNDS / 20);
    ck_assert_int_lt(accepted, ROUNDS);
}
END_TEST

START_TEST(changed_suppressions_are_refused_or_matched)
{
    begin(_i);
    struct input original = {.bytes = "# Rules\nleak:^parse_*$\n\n leak:operator[]\nleak:a*b*c\n"};
    original.length = strlen(original.bytes);
    json_auto_t *calls = json_pack("[{ss}]", "function", "Table::operator[](int)");

    int refused = 0, matched = 0;
    for (int round = 0; round < ROUNDS; round++) {
        json_auto_t *rules = json_array();
        if (!suppressions_read(rules, mutant_of(original)))
            refused++;
        else if (suppressions_match(rules, calls) != NULL)
            matched++;
    }
    ck_assert_int_gt(refused, 0);
    ck_assert_int_gt(matched, 0);
    ck_assert_int_lt(refused + matched, ROUNDS);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_changed_recording_is_refused_or_shown, 0, SEEDS);
    tcase_add_loop_test(tests, changed_suppressions_are_refused_or_matched, 0, SEEDS);
}
