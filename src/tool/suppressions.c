#include "src/tool/suppressions.h"

#include "src/tool/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const char prefix[] = "leak:";

static char *trimmed(char *line)
{
    size_t length = strlen(line);
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';
    return line + strspn(line, " \t");
}

/* The same pattern, for fnmatch(). */
static char *glob_of(const char *pattern)
{
    char *glob = must_have(calloc(2 * strlen(pattern) + 3, 1)), *end = glob;
    if (*pattern == '^')
        pattern++;
    else
        *end++ = '*';
    for (; *pattern != '\0' && *pattern != '$'; pattern++) {
        if (strchr("?[\\", *pattern) != NULL)
            *end++ = '\\';
        *end++ = *pattern;
    }
    if (*pattern != '$')
        *end = '*';
    return glob;
}

static bool take_line(json_t *rules, const char *line)
{
    if (line[0] == '\0' || line[0] == '#')
        return true;
    if (strncmp(line, prefix, strlen(prefix)) != 0 || line[strlen(prefix)] == '\0')
        return false;

    const char *pattern = line + strlen(prefix);
    char *glob = glob_of(pattern);
    json_t *rule = json_object();
    set_text(rule, "pattern", pattern);
    set_text(rule, "glob", glob);
    json_array_append_new(rules, rule);
    free(glob);
    return true;
}

bool suppressions_read(json_t *rules, const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        complain("cannot read %s: %s", path, strerror(errno));
        return false;
    }
    char *line = NULL;
    size_t capacity = 0, number = 0;
    bool is_sound = true;
    while (is_sound && getline(&line, &capacity, file) > 0) {
        number++;
        is_sound = take_line(rules, trimmed(line));
    }
    if (!is_sound) {
        complain("%s, line %zu: a suppression has the form leak:PATTERN", path, number);
    } else if (!feof(file)) {
        complain("cannot read %s: %s", path, strerror(errno));
        is_sound = false;
    }
    free(line);
    fclose(file);
    return is_sound;
}

static bool matches(const json_t *rule, const json_t *call, const char *member)
{
    const char *name = text_of(call, member);
    return name[0] != '\0' && fnmatch(text_of(rule, "glob"), name, 0) == 0;
}

json_t *suppressions_match(const json_t *rules, const json_t *calls)
{
    json_t *rule, *call;
    FOR_EACH_ITEM (call, calls)
        FOR_EACH_ITEM (rule, rules)
            if (matches(rule, call, "function") || matches(rule, call, "file") ||
                matches(rule, call, "module"))
                return rule;
    return NULL;
}
