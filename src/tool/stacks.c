#include "src/tool/stacks.h"

#include "src/tool/symbols.h"
#include "src/tool/text.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Enough to get past a wrapper or two. */
enum { CALLS_IN_BRIEF = 3 };

static bool is_in_gleaner(const struct recording *recording, const json_t *frame)
{
    json_t *module = table_get(recording->modules, number_at(frame, 0));
    const char *name = basename(text_of(module, "path"));
    return fnmatch("libgleaner[.-]*", name, 0) == 0 || fnmatch("libgc.so*", name, 0) == 0;
}

json_t *stack_frames(const struct recording *recording, int64_t stack)
{
    json_t *frames = json_array(), *frame;
    FOR_EACH_ITEM (frame, json_object_get(table_get(recording->stacks, stack), "frames"))
        if (json_array_size(frames) > 0 || !is_in_gleaner(recording, frame))
            json_array_append(frames, frame);
    return frames;
}

json_t *stack_calls(const struct recording *recording, int64_t stack)
{
    json_auto_t *frames = stack_frames(recording, stack);
    json_t *calls = json_array(), *frame;
    FOR_EACH_ITEM (frame, frames) {
        json_t *module = table_get(recording->modules, number_at(frame, 0));
        json_array_extend(calls, symbols_calls(module, number_at(frame, 1)));
        if (text_is(last_of(calls), "function", "main"))
            break;
    }
    return calls;
}

static char *place_of(const json_t *call, bool with_folder)
{
    const char *file = text_of(call, "file"), *module = text_of(call, "module");
    if (file[0] != '\0')
        return text_format("%s:%" PRId64, with_folder ? file : basename(file),
                           number_of(call, "line"));
    if (module[0] != '\0')
        return text_format("%s+0x%" PRIx64, basename(module), number_of(call, "address"));
    return text_format("generated code");
}

static char *call_in_words(const json_t *call, bool with_folder)
{
    char *place = place_of(call, with_folder);
    if (text_is(call, "function", ""))
        return place;
    char *words = text_format("%s (%s)", text_of(call, "function"), place);
    free(place);
    return words;
}

void print_calls(FILE *out, const json_t *calls, size_t most)
{
    size_t count = json_array_size(calls);
    if (count == 0)
        print_line(out, "    (no stack was recorded)");
    for (size_t i = 0; i < count && i < most; i++) {
        char *words = call_in_words(json_array_get(calls, i), true);
        print_line(out, "    #%zu %s", i, words);
        free(words);
    }
    if (count > most)
        print_line(out, "    and %s", count_phrase((int64_t)(count - most), "more call").text);
}

char *stack_in_brief(const struct recording *recording, int64_t stack)
{
    json_auto_t *calls = stack_calls(recording, stack);
    if (json_array_size(calls) == 0)
        return NULL;
    char *brief = call_in_words(json_array_get(calls, 0), false);
    for (size_t i = 1; i < CALLS_IN_BRIEF && i < json_array_size(calls); i++) {
        char *caller = call_in_words(json_array_get(calls, i), false);
        char *longer = text_format("%s < %s", brief, caller);
        free(caller);
        free(brief);
        brief = longer;
    }
    return brief;
}

static char *variable_in_words(const json_t *module, int64_t address)
{
    const char *file = basename(text_of(module, "path"));
    char *variable = symbols_variable(module, address);
    char *words = variable != NULL ? text_format("variable %s in %s", variable, file)
                                   : text_format("static data at %s+0x%" PRIx64, file, address);
    free(variable);
    return words;
}

char *root_in_words(const struct recording *recording, const json_t *root)
{
    json_t *module = table_get(recording->modules, number_of(root, "module"));
    if (module != NULL)
        return variable_in_words(module, number_of(root, "address"));
    if (text_is(root, "name", ""))
        return text_format("%s root", text_of(root, "kind"));
    return text_format("%s root (%s)", text_of(root, "kind"), text_of(root, "name"));
}
