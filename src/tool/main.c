/* main.c - the gleaner command: choose what to do. */
#include "src/tool/built.h"
#include "src/tool/commands.h"
#include "src/tool/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    int (*perform)(const struct options *options);
    bool takes_program;
    const char *options;
} commands[] = {
    {"run", command_run, true, " force stats "},
    {"malloc", command_malloc, true, " force mode "},
    {"leaks", command_leaks, true, " error-exitcode force json pid suppressions unwind "},
    {"record", command_record, true, " force mode output unwind "},
    {"snapshot", command_snapshot, false, " top "},
    {"report", command_report, false, " html pprof snapshot suppressions top trace "},
};

/* With this, no call of Jansson fails for want of memory. */
static void *allocate(size_t bytes)
{
    return must_have(malloc(bytes));
}

static int perform(char **arguments)
{
    const char *name = arguments[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        options_print_help();
    if (strcmp(name, "--version") == 0) {
        printf("gleaner %s\n", built_version);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        const struct command *command = &commands[i];
        if (strcmp(name, command->name) == 0) {
            struct options options =
                options_parse(arguments, command->options, command->takes_program);
            int status = command->perform(&options);
            json_decref(options.rules);
            return status;
        }
    }
    fail("there is no command \"%s\"; see \"gleaner --help\"", name);
}

int main(int count, char **arguments)
{
    if (count < 2)
        fail("no command was given; see \"gleaner --help\"");
    json_set_alloc_funcs(allocate, free);
    int status = perform(arguments + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the standard output: %s", strerror(errno));
    return status;
}
