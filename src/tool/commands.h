/* commands.h - one function for each command.  Each returns the exit status, or does not return. */
#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include "src/tool/options.h"

/* launch_commands.c */
int command_run(const struct options *options);
int command_malloc(const struct options *options);
int command_record(const struct options *options);

/* leaks_command.c */
int command_leaks(const struct options *options);

/* report_commands.c */
int command_report(const struct options *options);
int command_snapshot(const struct options *options);

#endif
