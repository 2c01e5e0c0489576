/* leaks_command.c - the leak reports of a whole run, or of one running process. */
#include "src/tool/commands.h"

#include "src/tool/ask.h"
#include "src/tool/environment.h"
#include "src/tool/leaks.h"
#include "src/tool/supervise.h"
#include "src/tool/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static bool was_scanned(const json_t *report)
{
    return json_is_true(json_object_get(report, "scanned"));
}

static bool any_of(const json_t *reports, bool (*holds)(const json_t *report))
{
    json_t *report;
    FOR_EACH_ITEM (report, reports)
        if (holds(report))
            return true;
    return false;
}

static void write_json(FILE *out, const struct options *options, json_t *reports)
{
    if (out == NULL)
        return;
    leaks_write_json(out, reports);
    output_close(out, options->json);
}

static int report_on_running(const struct options *options)
{
    if (options->operands[0] != NULL)
        fail("leaks takes a program or --pid, not both");
    FILE *json = options->json != NULL ? output_open(options->json) : NULL;
    char *path;
    struct recording *recording = ask_for_snapshot(options->pid, &path);
    if (!text_is(recording->header, "kind", "leaks"))
        fail("process %d is not tracking leaks; start it with \"gleaner leaks\"", options->pid);

    json_t *report = leaks_report(recording, last_of(recording->snapshots), options->rules);
    json_auto_t *reports = json_pack("[o]", report);
    leaks_print(stdout, report);
    write_json(json, options, reports);
    recording_free(recording);
    free(path);
    return leaks_were_found(report) ? options->error_status : EXIT_SUCCESS;
}

static void explain_missing_scan(const struct run *run, const char *title, bool has_notes)
{
    if (WIFSIGNALED(run->status))
        complain("%s was not checked for leaks: it was ended by a signal (%s)", title,
                 strsignal(WTERMSIG(run->status)));
    else
        complain("%s was not checked for leaks%s", title,
                 has_notes ? "" : ": it ended without calling exit()");
}

/* A child that ends by _exit() or by a signal is too common to mention. */
static void print_findings(const struct run *run, const json_t *report)
{
    char *title = recording_title(report);
    json_t *notes = json_object_get(report, "notes"), *note;
    FOR_EACH_ITEM (note, notes)
        complain("%s: %s", title, json_string_value(note));

    if (leaks_were_found(report))
        leaks_print(stderr, report);
    else if (!was_scanned(report) && number_of(report, "pid") == run->pid)
        explain_missing_scan(run, title, json_array_size(notes) > 0);
    free(title);
}

/* Returns false if a recording is damaged. */
static bool gather_reports(const struct run *run, const json_t *rules, json_t *reports)
{
    bool are_sound = true;
    json_t *path;
    FOR_EACH_ITEM (path, run->recordings) {
        struct recording *recording = recording_read(json_string_value(path));
        if (recording == NULL) {
            are_sound = false;
            continue;
        }
        json_t *last = last_of(recording->snapshots);
        json_t *report =
            leaks_report(recording, text_is(last, "reason", "exit") ? last : NULL, rules);
        print_findings(run, report);
        json_array_append_new(reports, report);
        recording_free(recording);
    }
    return are_sound;
}

int command_leaks(const struct options *options)
{
    if (options->pid != 0)
        return report_on_running(options);

    struct program program = program_find(options->operands, options->force);
    environment_use_malloc("leaks");
    FILE *json = options->json != NULL ? output_open(options->json) : NULL;
    struct run run = supervise(&program, options->unwind);

    json_auto_t *reports = json_array();
    bool are_sound = gather_reports(&run, options->rules, reports);
    if (json_array_size(run.recordings) == 0)
        complain("%s was not checked for leaks: it recorded nothing", program.arguments[0]);
    run_clean_up(&run);
    write_json(json, options, reports);

    if (options->error_status != 0 && WIFEXITED(run.status) && any_of(reports, leaks_were_found))
        return options->error_status;
    /* A check that was never made must not pass for a clean one. */
    if (run.status == 0 && !(are_sound && any_of(reports, was_scanned)) &&
        options->error_status != 0)
        return EXIT_TROUBLE;
    run_end_alike(&run);
}
