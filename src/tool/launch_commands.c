/* launch_commands.c - run, malloc and record.  Where no report follows, the command becomes the
 * program, so nothing stands between the program and its caller. */
#include "src/tool/commands.h"

#include "src/tool/environment.h"
#include "src/tool/statistics.h"
#include "src/tool/supervise.h"
#include "src/tool/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static _Noreturn void run_with_statistics(const struct program *program)
{
    struct run run = supervise(program, "never");
    json_t *path;
    FOR_EACH_ITEM (path, run.recordings) {
        struct recording *recording = recording_read(json_string_value(path));
        if (recording == NULL)
            continue;
        /* Most children only go on to run another program. */
        if (number_of(recording->header, "pid") == run.pid || recording->end != NULL ||
            json_array_size(recording->collections) > 0)
            statistics_print(stderr, recording);
        recording_free(recording);
    }
    if (json_array_size(run.recordings) == 0)
        complain("no statistics: %s never started the collector", program->arguments[0]);
    run_clean_up(&run);
    run_end_alike(&run);
}

int command_run(const struct options *options)
{
    struct program program = program_find(options->operands, options->force);
    environment_use_collector();
    /* There is no telling what a script will start. */
    if (!program_loads_collector(&program) && program.loader != NULL && !program.is_script)
        fail("%s does not use libgc as a shared library; try \"gleaner malloc\", or --force if it "
             "loads libgc later or starts a program that does",
             program.path);
    if (options->stats)
        run_with_statistics(&program);
    program_become(&program);
}

int command_malloc(const struct options *options)
{
    struct program program = program_find(options->operands, options->force);
    environment_use_malloc(options->mode);
    program_become(&program);
}

/* Returns the absolute path, which stays right when the program changes its folder. */
static char *create_recording(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        fail("cannot record to %s: it is not a regular file", path);
    output_close(output_open(path), path);
    char *absolute = realpath(path, NULL);
    if (absolute == NULL)
        fail("cannot record to %s: %s", path, strerror(errno));
    return absolute;
}

int command_record(const struct options *options)
{
    if (options->output == NULL)
        fail("record needs -o FILE");
    struct program program = program_find(options->operands, options->force);
    environment_use_collector();
    if (options->mode != NULL || !program_loads_collector(&program))
        environment_use_malloc(options->mode);
    char *path = create_recording(options->output);
    environment_record(path, options->unwind);
    free(path);
    program_become(&program);
}
