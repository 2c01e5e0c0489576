#include "src/base/settings.h"

#include "src/base/message.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A value without the white space around it. */
struct text {
    const char *start;
    size_t length;
};

static bool look_up(const char *name, struct text *text)
{
    const char *start = secure_getenv(name);
    if (start == NULL)
        return false;
    while (isspace((unsigned char)*start))
        start++;
    size_t length = strlen(start);
    while (length > 0 && isspace((unsigned char)start[length - 1]))
        length--;
    *text = (struct text){start, length};
    return true;
}

static bool reject(const char *name, struct text text, const char *accepted)
{
    int shown = (int)min_size(min_size(text.length, strcspn(text.start, "\r\n")), 100);
    print(CHANNEL_ERROR, "gleaner: ignoring %s=\"%.*s\": expected %s\n", name, shown, text.start,
          accepted);
    return false;
}

/* The index of the word that equals the text, or -1. */
static int find_word(struct text text, const char *const *words)
{
    for (int i = 0; words[i] != NULL; i++)
        if (strlen(words[i]) == text.length && strncasecmp(words[i], text.start, text.length) == 0)
            return i;
    return -1;
}

/* Takes a number, and any spaces after it, off the front of the text. */
static bool take_number(struct text *text, size_t *number)
{
    if (text->length == 0 || !isdigit((unsigned char)*text->start))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text->start, &end, 10);
    size_t taken = min_size((size_t)(end - text->start) + strspn(end, " \t"), text->length);
    *text = (struct text){text->start + taken, text->length - taken};
    return errno == 0;
}

bool setting_switch(const char *name, bool *value)
{
    /* libgc's switches are on when they are set at all, even to nothing. */
    static const char *const on[] = {"", "1", "on", "yes", "true", "y", NULL};
    static const char *const off[] = {"0", "off", "no", "false", "n", NULL};
    struct text text;
    if (!look_up(name, &text))
        return false;
    if (find_word(text, on) < 0 && find_word(text, off) < 0)
        return reject(name, text, "1 or 0 (or on, off, yes, no, true, false)");
    *value = find_word(text, on) >= 0;
    return true;
}

bool setting_is_on(const char *name)
{
    bool value = false;
    return setting_switch(name, &value) && value;
}

bool setting_number(const char *name, size_t least, size_t most, size_t *value)
{
    struct text text;
    if (!look_up(name, &text))
        return false;
    struct text rest = text;
    size_t number;
    if (take_number(&rest, &number) && rest.length == 0 && number >= least && number <= most) {
        *value = number;
        return true;
    }
    char accepted[80];
    snprintf(accepted, sizeof accepted, "a whole number from %zu to %zu", least, most);
    return reject(name, text, accepted);
}

bool setting_size(const char *name, size_t *value)
{
    static const char *const units[] = {"", "k", "m", "g", NULL};
    struct text text;
    if (!look_up(name, &text))
        return false;
    struct text rest = text;
    size_t number = 0;
    int unit = take_number(&rest, &number) ? find_word(rest, units) : -1;
    if (unit < 0 || number > SIZE_MAX >> 10 * unit)
        return reject(name, text, "a number of bytes, which k, M or G may follow");
    *value = number << 10 * unit;
    return true;
}

bool setting_choice(const char *name, const char *const *words, const char *accepted, int *value)
{
    struct text text;
    if (!look_up(name, &text))
        return false;
    if (find_word(text, words) < 0)
        return reject(name, text, accepted);
    *value = find_word(text, words);
    return true;
}

bool setting_text(const char *name, char *value, size_t capacity)
{
    struct text text;
    if (!look_up(name, &text))
        return false;
    if (text.length == 0 || text.length >= capacity)
        return reject(name, text, "the name of a file");
    snprintf(value, capacity, "%.*s", (int)text.length, text.start);
    return true;
}
