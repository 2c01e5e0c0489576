/* values.h - shorthand for the JSON values that hold recordings and reports.
 *
 * Job:       read, add up and sort members.
 * Invariant: an absent member reads as 0 or "", and a sum stops at NUMBER_LIMIT.
 * Locking:   none; the command has one thread.
 */
#ifndef TOOL_VALUES_H
#define TOOL_VALUES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Two such numbers can be added without overflow. */
#define NUMBER_LIMIT (INT64_MAX / 2)

#define FOR_EACH_ITEM(item, array)                                                                 \
    for (size_t item##_index = 0; ((item) = json_array_get(array, item##_index)) != NULL;          \
         item##_index++)

int64_t number_of(const json_t *object, const char *member);
int64_t number_at(const json_t *array, size_t index);
const char *text_of(const json_t *object, const char *member);
bool text_is(const json_t *object, const char *member, const char *text);
json_t *last_of(const json_t *array);

void set_number(json_t *object, const char *member, int64_t number);
void add_number(json_t *object, const char *member, int64_t number);

/* Does nothing with NULL.  Text that is not UTF-8 keeps only its ASCII characters. */
void set_text(json_t *object, const char *member, const char *text);

/* An object serves as a table with numbers for keys.  table_put() takes over the reference. */
json_t *table_get(const json_t *table, int64_t key);
void table_put(json_t *table, int64_t key, json_t *value);

/* These work on one member of each object in an array.  The sort is stable. */
int64_t sum_of(const json_t *array, const char *member);
int64_t largest_of(const json_t *array, const char *member);
void sort_largest_first(json_t *array, const char *member);

#endif
