/* environment.h - the settings that put a program on Gleaner.
 *
 * Job:       find the libraries, relative to the command, and set the variables that programs read.
 * Invariant: what the user had in LD_PRELOAD and LD_LIBRARY_PATH stays there, after Gleaner's.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_ENVIRONMENT_H
#define TOOL_ENVIRONMENT_H

/* The folder that holds Gleaner's libgc.so.1. */
const char *drop_in_folder(void);

void environment_use_collector(void);

/* A NULL mode leaves GLEANER_MODE as the user set it. */
void environment_use_malloc(const char *mode);

/* Call it in the process that will become the program.  The path is absolute. */
void environment_record(const char *path, const char *unwind);

#endif
