/* report_commands.c - report and snapshot, which show what a recording holds. */
#include "src/tool/commands.h"

#include "src/tool/ask.h"
#include "src/tool/census.h"
#include "src/tool/exports.h"
#include "src/tool/family.h"
#include "src/tool/leaks.h"
#include "src/tool/statistics.h"
#include "src/tool/text.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *only_operand(const struct options *options, const char *usage)
{
    if (options->operands[0] == NULL || options->operands[1] != NULL)
        fail("%s; see \"gleaner --help\"", usage);
    return options->operands[0];
}

static json_t *choose_snapshot(const struct recording *recording, int wanted, const char *path)
{
    if (wanted == 0)
        return snapshot_of_most_interest(recording);
    if (wanted == LAST_SNAPSHOT)
        return last_of(recording->snapshots);
    json_t *snapshot;
    FOR_EACH_ITEM (snapshot, recording->snapshots)
        if (number_of(snapshot, "id") == wanted)
            return snapshot;
    fail("%s has no snapshot %d among its %zu", path, wanted,
         json_array_size(recording->snapshots));
}

static void print_snapshot(const struct subject *subject, size_t most_holders)
{
    bool tracks_leaks = text_is(subject->recording->header, "kind", "leaks");
    if (!tracks_leaks || snapshot_live_bytes(subject->snapshot) > 0) {
        putchar('\n');
        census_print(stdout, subject->recording, subject->snapshot, most_holders);
    }
    json_auto_t *report = leaks_report(subject->recording, subject->snapshot, subject->rules);
    if (tracks_leaks || leaks_were_found(report)) {
        putchar('\n');
        leaks_print(stdout, report);
    }
}

static void print_descendants(const struct recording *recording, const char *path)
{
    json_auto_t *descendants = family_descendants(path, number_of(recording->header, "pid"));
    json_t *header;
    FOR_EACH_ITEM (header, descendants) {
        if (header_index == 0)
            puts("\nIts children have their own recordings:");
        char *title = recording_title(header);
        print_line(stdout, "  %s%s: %s", path, text_of(header, "suffix"), title);
        free(title);
    }
}

static void print_summary(const struct subject *subject, const char *path, size_t most_holders)
{
    statistics_print(stdout, subject->recording);
    print_line(stdout, "  %-18s %zu", "Snapshots", json_array_size(subject->recording->snapshots));
    json_t *note;
    FOR_EACH_ITEM (note, subject->recording->notes)
        print_line(stdout, "Note: %s", text_of(note, "text"));
    if (subject->snapshot != NULL)
        print_snapshot(subject, most_holders);
    print_descendants(subject->recording, path);
}

static bool are_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void export(const char *path, void (*write)(FILE *, const struct subject *),
                   const struct subject *subject, const char *source)
{
    if (path == NULL)
        return;
    if (are_same_file(path, source))
        fail("cannot write %s: it is the recording", path);
    FILE *out = output_open(path);
    write(out, subject);
    output_close(out, path);
}

int command_report(const struct options *options)
{
    const char *path = only_operand(options, "report takes one recording");
    struct recording *recording = recording_read(path);
    if (recording == NULL)
        return EXIT_TROUBLE;
    struct subject subject = {recording, choose_snapshot(recording, options->snapshot, path),
                              options->rules};
    if (options->pprof != NULL && subject.snapshot == NULL)
        fail("%s has no snapshot to make a heap profile from", path);

    export(options->html, export_page, &subject, path);
    export(options->pprof, export_pprof, &subject, path);
    export(options->trace, export_trace, &subject, path);
    if (options->html == NULL && options->pprof == NULL && options->trace == NULL)
        print_summary(&subject, path, (size_t)options->top);
    recording_free(recording);
    return EXIT_SUCCESS;
}

int command_snapshot(const struct options *options)
{
    const char *pid = only_operand(options, "snapshot takes one process id");
    char *path;
    struct recording *recording =
        ask_for_snapshot(options_number("a process id", pid, 1, INT_MAX), &path);
    print_line(stdout, "Added a snapshot to %s", path);
    struct subject subject = {recording, last_of(recording->snapshots), options->rules};
    print_snapshot(&subject, (size_t)options->top);
    recording_free(recording);
    free(path);
    return EXIT_SUCCESS;
}
