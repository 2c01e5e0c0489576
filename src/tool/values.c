#include "src/tool/values.h"

#include "src/tool/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int64_t number_of(const json_t *object, const char *member)
{
    return json_integer_value(json_object_get(object, member));
}

int64_t number_at(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

const char *text_of(const json_t *object, const char *member)
{
    const char *text = json_string_value(json_object_get(object, member));
    return text != NULL ? text : "";
}

bool text_is(const json_t *object, const char *member, const char *text)
{
    return strcmp(text_of(object, member), text) == 0;
}

json_t *last_of(const json_t *array)
{
    return json_array_get(array, json_array_size(array) - 1);
}

void set_number(json_t *object, const char *member, int64_t number)
{
    json_object_set_new(object, member, json_integer(number));
}

static int64_t limited_sum(int64_t a, int64_t b)
{
    return a + b < NUMBER_LIMIT ? a + b : NUMBER_LIMIT;
}

void add_number(json_t *object, const char *member, int64_t number)
{
    set_number(object, member, limited_sum(number_of(object, member), number));
}

void set_text(json_t *object, const char *member, const char *text)
{
    if (text == NULL || json_object_set_new(object, member, json_string(text)) == 0)
        return;
    char *ascii = must_have(strdup(text));
    for (char *at = ascii; *at != '\0'; at++)
        if ((unsigned char)*at > 0x7f)
            *at = '?';
    json_object_set_new(object, member, json_string(ascii));
    free(ascii);
}

static struct phrase key_phrase(int64_t key)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRId64, key);
    return phrase;
}

json_t *table_get(const json_t *table, int64_t key)
{
    return json_object_get(table, key_phrase(key).text);
}

void table_put(json_t *table, int64_t key, json_t *value)
{
    json_object_set_new(table, key_phrase(key).text, value);
}

int64_t sum_of(const json_t *array, const char *member)
{
    int64_t sum = 0;
    json_t *item;
    FOR_EACH_ITEM (item, array)
        sum = limited_sum(sum, number_of(item, member));
    return sum;
}

int64_t largest_of(const json_t *array, const char *member)
{
    int64_t largest = 0;
    json_t *item;
    FOR_EACH_ITEM (item, array)
        if (number_of(item, member) > largest)
            largest = number_of(item, member);
    return largest;
}

struct ranked {
    int64_t number;
    size_t position;
    json_t *item;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->number != b->number)
        return a->number > b->number ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

void sort_largest_first(json_t *array, const char *member)
{
    size_t count = json_array_size(array);
    struct ranked *ranks = must_have(calloc(count + 1, sizeof *ranks));
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_incref(json_array_get(array, i));
        ranks[i] = (struct ranked){number_of(item, member), i, item};
    }
    qsort(ranks, count, sizeof *ranks, compare_ranked);
    for (size_t i = 0; i < count; i++)
        json_array_set_new(array, i, ranks[i].item);
    free(ranks);
}
