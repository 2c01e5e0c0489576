#include "src/tool/options.h"

#include "src/tool/suppressions.h"
#include "src/tool/text.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TOP = 10, LARGEST_STATUS = 255 };

static const char help[] =
    "Usage: gleaner COMMAND [OPTION...] [--] OPERAND...\n"
    "Run a program on the Gleaner collector, find its leaks, and see why its memory is alive.\n"
    "\n"
    "gleaner run PROGRAM [ARGUMENT...]     run a client of libgc on Gleaner\n"
    "    --stats                 end with collections, pauses and sizes\n"
    "gleaner malloc PROGRAM [ARGUMENT...]  run any program with malloc replaced\n"
    "    --mode MODE             careful (the default), eager, guard or leaks\n"
    "gleaner leaks PROGRAM [ARGUMENT...]   report unreachable blocks that were never freed\n"
    "gleaner leaks --pid PID               the same, for a program still running under it\n"
    "    --json FILE             also write the report as JSON\n"
    "    --error-exitcode N      exit with status N if there are leaks\n"
    "    --suppressions FILE     hide leaks that match its leak:PATTERN lines\n"
    "    --unwind WHEN           sampled (the default), or always: at every allocation\n"
    "gleaner record PROGRAM [ARGUMENT...]  record collections and live memory\n"
    "    -o, --output FILE       where to; required\n"
    "    --mode MODE, --unwind WHEN\n"
    "gleaner snapshot PID                  add a snapshot to a running program's recording\n"
    "    --top N                 print the N largest holders (10)\n"
    "gleaner report FILE                   print a summary of a recording\n"
    "    --html FILE             write a self-contained page instead\n"
    "    --pprof FILE            write a heap profile for pprof instead\n"
    "    --trace FILE            write a trace for Perfetto instead\n"
    "    --snapshot ID           use this snapshot, or \"last\", and not the fullest\n"
    "    --top N, --suppressions FILE\n"
    "\n"
    "    --force                 start PROGRAM without checking that Gleaner can serve it\n"
    "    --help, --version\n"
    "\n"
    "The exit status is the program's.  It is 125 if gleaner fails, 126 if the program\n"
    "cannot be run, and 127 if it is not found.  See gleaner(1) for more.\n";

static const struct option known[] = {
    {"error-exitcode", required_argument, NULL, 'e'},
    {"force", no_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"html", required_argument, NULL, 'H'},
    {"json", required_argument, NULL, 'j'},
    {"mode", required_argument, NULL, 'm'},
    {"output", required_argument, NULL, 'o'},
    {"pid", required_argument, NULL, 'p'},
    {"pprof", required_argument, NULL, 'P'},
    {"snapshot", required_argument, NULL, 'n'},
    {"stats", no_argument, NULL, 's'},
    {"suppressions", required_argument, NULL, 'S'},
    {"top", required_argument, NULL, 't'},
    {"trace", required_argument, NULL, 'T'},
    {"unwind", required_argument, NULL, 'u'},
    {0},
};

void options_print_help(void)
{
    fputs(help, stdout);
    output_close(stdout, "the help");
    exit(EXIT_SUCCESS);
}

int options_number(const char *what, const char *text, int least, int most)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most)
        fail("%s must be a number from %d to %d, not \"%s\"", what, least, most, text);
    return (int)number;
}

static bool is_among(const char *word, const char *words)
{
    char *spaced = text_format(" %s ", word);
    bool found = strchr(word, ' ') == NULL && strstr(words, spaced) != NULL;
    free(spaced);
    return found;
}

static const char *one_of(const char *what, const char *word, const char *words)
{
    if (!is_among(word, words))
        fail("%s cannot be \"%s\"; the choices are:%.*s", what, word, (int)strlen(words) - 1,
             words);
    return word;
}

static void take_option(struct options *options, int letter, const char *value)
{
    /* clang-format off */
    switch (letter) {
    case 'e': options->error_status = options_number("--error-exitcode", value, 0, LARGEST_STATUS);
              break;
    case 'f': options->force = true; break;
    case 'H': options->html = value; break;
    case 'j': options->json = value; break;
    case 'm': options->mode = one_of("--mode", value, " careful eager guard leaks "); break;
    case 'n': options->snapshot = strcmp(value, "last") == 0
                  ? LAST_SNAPSHOT : options_number("--snapshot", value, 1, INT_MAX);
              break;
    case 'o': options->output = value; break;
    case 'p': options->pid = options_number("--pid", value, 1, INT_MAX); break;
    case 'P': options->pprof = value; break;
    case 's': options->stats = true; break;
    case 'S': if (!suppressions_read(options->rules, value))
                  exit(EXIT_TROUBLE);
              break;
    case 't': options->top = options_number("--top", value, 0, INT_MAX); break;
    case 'T': options->trace = value; break;
    case 'u': options->unwind = one_of("--unwind", value, " sampled always "); break;
    }
    /* clang-format on */
}

static const char *name_of(int letter)
{
    const struct option *option = known;
    while (option->val != letter)
        option++;
    return option->name;
}

struct options options_parse(char **arguments, const char *accepted, bool takes_program)
{
    struct options options = {.unwind = "sampled", .top = DEFAULT_TOP, .rules = json_array()};
    int count = 0, letter;
    while (arguments[count] != NULL)
        count++;

    /* getopt_long() begins its own messages with the first argument. */
    const char *command = arguments[0];
    arguments[0] = "gleaner";
    const char *letters = takes_program ? "+ho:" : "ho:";
    while ((letter = getopt_long(count, arguments, letters, known, NULL)) != -1) {
        if (letter == 'h')
            options_print_help();
        if (letter == '?')
            fail("see \"gleaner --help\"");
        if (!is_among(name_of(letter), accepted))
            fail("%s has no option --%s; see \"gleaner --help\"", command, name_of(letter));
        take_option(&options, letter, optarg);
    }
    options.operands = arguments + optind;
    return options;
}
