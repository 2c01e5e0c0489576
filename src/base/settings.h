/* settings.h - read environment variables as people type them.
 *
 * Job:       parse switches, numbers and sizes, in any letter case and with stray white space.
 * Invariant: a bad value gets one line that names it and what is accepted, and changes nothing.
 *            A setuid program sees no settings.
 * Locking:   none.
 */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include "platform/compiler.h"

/* Each stores the value and returns true only if the variable is set to a good one. */
bool setting_switch(const char *name, bool *value);
bool setting_number(const char *name, size_t least, size_t most, size_t *value);
bool setting_size(const char *name, size_t *value);
/* The value is an index into the words, which end with NULL. */
bool setting_choice(const char *name, const char *const *words, const char *accepted, int *value);
bool setting_text(const char *name, char *value, size_t capacity);

/* A switch that is off by default. */
bool setting_is_on(const char *name);

#endif
