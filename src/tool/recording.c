#include "src/tool/recording.h"

#include "src/tool/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MOST_MEMBERS = 8, LONGEST_TITLE = 120 };

struct reader {
    struct recording *recording;
    json_t *open_snapshot;
};

typedef bool member_check(const struct recording *recording, const json_t *value);

static bool is_number(const struct recording *recording, const json_t *value)
{
    (void)recording;
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           json_integer_value(value) <= NUMBER_LIMIT;
}

static bool is_text(const struct recording *recording, const json_t *value)
{
    (void)recording;
    return json_is_string(value);
}

static bool is_flag(const struct recording *recording, const json_t *value)
{
    (void)recording;
    return json_is_boolean(value);
}

static bool is_key_of(const json_t *table, const json_t *value)
{
    int64_t id = json_integer_value(value);
    return json_is_integer(value) && (id == 0 || table_get(table, id) != NULL);
}

static bool is_module(const struct recording *recording, const json_t *value)
{
    return is_key_of(recording->modules, value);
}

static bool is_stack(const struct recording *recording, const json_t *value)
{
    return is_key_of(recording->stacks, value);
}

static bool is_stack_or_absent(const struct recording *recording, const json_t *value)
{
    return value == NULL || is_stack(recording, value);
}

static bool is_command(const struct recording *recording, const json_t *value)
{
    json_t *word;
    FOR_EACH_ITEM (word, value)
        if (!is_text(recording, word))
            return false;
    return json_is_array(value);
}

/* Each row is an array: a first item of some sort, and then numbers. */
static bool are_rows(const struct recording *recording, const json_t *rows, member_check *is_first,
                     size_t width)
{
    json_t *row;
    FOR_EACH_ITEM (row, rows)
        for (size_t i = 0; i < width; i++)
            if (!(i == 0 ? is_first : is_number)(recording, json_array_get(row, i)))
                return false;
    return json_is_array(rows);
}

static bool are_frames(const struct recording *recording, const json_t *value)
{
    return are_rows(recording, value, is_module, 2);
}

static bool are_phases(const struct recording *recording, const json_t *value)
{
    return are_rows(recording, value, is_text, 3);
}

static bool are_steps(const struct recording *recording, const json_t *value)
{
    return are_rows(recording, value, is_stack, 3);
}

static bool is_root(const struct recording *recording, const json_t *root)
{
    if (json_object_get(root, "module") != NULL &&
        !(is_module(recording, json_object_get(root, "module")) &&
          is_number(recording, json_object_get(root, "address"))))
        return false;
    return is_text(recording, json_object_get(root, "kind"));
}

static void reach_time(struct recording *recording, int64_t time)
{
    if (time > recording->duration)
        recording->duration = time;
}

static void take_header(struct reader *reader, json_t *record)
{
    if (reader->recording->header == NULL)
        reader->recording->header = json_incref(record);
}

static void take_module(struct reader *reader, json_t *record)
{
    table_put(reader->recording->modules, number_of(record, "id"), json_incref(record));
}

static void take_stack(struct reader *reader, json_t *record)
{
    table_put(reader->recording->stacks, number_of(record, "id"), json_incref(record));
}

/* A collection also tells the sizes at its end. */
static void take_collection(struct reader *reader, json_t *record)
{
    set_number(record, "time", number_of(record, "start"));
    add_number(record, "time", number_of(record, "pause"));
    reach_time(reader->recording, number_of(record, "time"));
    json_array_append(reader->recording->collections, record);
    json_array_append(reader->recording->usage, record);
}

static void take_usage(struct reader *reader, json_t *record)
{
    reach_time(reader->recording, number_of(record, "time"));
    json_array_append(reader->recording->usage, record);
}

static void take_snapshot(struct reader *reader, json_t *record)
{
    reach_time(reader->recording, number_of(record, "time"));
    json_object_update_new(record, json_pack("{s[]s[]s[]}", "live", "path", "leak"));
    json_decref(reader->open_snapshot);
    reader->open_snapshot = json_incref(record);
}

static void take_finding(struct reader *reader, json_t *record)
{
    json_array_append(json_object_get(reader->open_snapshot, text_of(record, "type")), record);
}

static void take_snapshot_end(struct reader *reader, json_t *record)
{
    json_t *snapshot = reader->open_snapshot;
    if (snapshot != NULL && number_of(snapshot, "id") == number_of(record, "id")) {
        json_array_append(reader->recording->snapshots, snapshot);
        reader->recording->ends_with_note = false;
    }
    json_decref(snapshot);
    reader->open_snapshot = NULL;
}

static void take_note(struct reader *reader, json_t *record)
{
    json_t *notes = reader->recording->notes;
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (text_is(json_array_get(notes, i), "text", text_of(record, "text")))
            json_array_remove(notes, i);
    json_array_append(notes, record);
    reader->recording->ends_with_note = true;
}

static void take_end(struct reader *reader, json_t *record)
{
    reach_time(reader->recording, number_of(record, "time"));
    json_decref(reader->recording->end);
    reader->recording->end = json_incref(record);
}

/* clang-format off */
static const struct record_type {
    const char *name;
    void (*take)(struct reader *reader, json_t *record);
    struct {
        const char *name;
        member_check *check;
    } members[MOST_MEMBERS];
} record_types[] = {
    {"header", take_header, {{"version", is_number}, {"kind", is_text}, {"pid", is_number},
                             {"parent", is_number}, {"command", is_command}}},
    {"module", take_module, {{"id", is_number}, {"path", is_text}, {"build_id", is_text}}},
    {"stack", take_stack, {{"id", is_number}, {"frames", are_frames}}},
    {"collection", take_collection, {{"scope", is_text}, {"start", is_number}, {"pause", is_number},
                                     {"phases", are_phases}, {"allocated", is_number},
                                     {"live", is_number}, {"heap", is_number}, {"rss", is_number}}},
    {"usage", take_usage, {{"time", is_number}, {"live", is_number}, {"heap", is_number},
                           {"rss", is_number}}},
    {"snapshot", take_snapshot, {{"id", is_number}, {"time", is_number}, {"reason", is_text},
                                 {"sampled", is_flag}}},
    {"live", take_finding, {{"stack", is_stack}, {"bytes", is_number}, {"blocks", is_number}}},
    {"path", take_finding, {{"stack", is_stack}, {"root", is_root}, {"steps", are_steps},
                            {"omitted", is_number}}},
    {"leak", take_finding, {{"stack", is_stack}, {"direct", is_flag}, {"bytes", is_number},
                            {"blocks", is_number}, {"owner", is_stack_or_absent}}},
    {"snapshot_end", take_snapshot_end, {{"id", is_number}}},
    {"note", take_note, {{"text", is_text}}},
    {"end", take_end, {{"time", is_number}, {"cpu", is_number}}},
};
/* clang-format on */

static bool is_header(const json_t *record)
{
    return text_is(record, "type", "header") && text_is(record, "format", "gleaner-recording");
}

/* This and the next two functions return what is wrong, or NULL.  The caller frees it. */
static char *take_record(struct reader *reader, json_t *record)
{
    if (!json_is_string(json_object_get(record, "type")))
        return text_format("the record has no type");
    for (size_t i = 0; i < sizeof record_types / sizeof *record_types; i++) {
        const struct record_type *type = &record_types[i];
        if (!text_is(record, "type", type->name))
            continue;
        for (size_t m = 0; m < MOST_MEMBERS && type->members[m].name != NULL; m++) {
            const char *member = type->members[m].name;
            if (!type->members[m].check(reader->recording, json_object_get(record, member)))
                return text_format("the %s record has no valid \"%s\"", type->name, member);
        }
        type->take(reader, record);
    }
    return NULL;
}

static char *take_line(struct reader *reader, const char *line, size_t length, size_t number)
{
    json_error_t error;
    json_auto_t *record = json_loadb(line, length, 0, &error);
    if (number == 1 && !is_header(record))
        return text_format("is not a Gleaner recording: it does not begin with a header");
    if (number == 1 && number_of(record, "version") > FORMAT_VERSION)
        return text_format("has format version %" PRId64 ", which needs a newer gleaner",
                           number_of(record, "version"));

    char *fault = record != NULL ? take_record(reader, record) : text_format("%s", error.text);
    if (fault == NULL)
        return NULL;
    char *problem = text_format("is damaged at line %zu: %s", number, fault);
    free(fault);
    return problem;
}

static char *take_file(struct reader *reader, FILE *file)
{
    /* Some other large file may have no newline to stop at. */
    int first = ungetc(getc(file), file);
    if (first != '{' && first != EOF)
        return take_line(reader, "", 0, 1);

    char *line = NULL, *problem = NULL;
    size_t capacity = 0, number = 0;
    ssize_t length;
    while (problem == NULL && !ferror(file) && (length = getline(&line, &capacity, file)) > 0 &&
           line[length - 1] == '\n')
        problem = take_line(reader, line, (size_t)length, ++number);
    if (problem == NULL && !feof(file))
        problem = text_format("cannot be read: %s", strerror(errno));
    else if (number == 0)
        problem = text_format("holds no whole record: nothing was recorded");
    free(line);
    return problem;
}

struct recording *recording_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        complain("cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct recording *recording = must_have(malloc(sizeof *recording));
    *recording = (struct recording){.modules = json_object(),
                                    .stacks = json_object(),
                                    .collections = json_array(),
                                    .usage = json_array(),
                                    .notes = json_array(),
                                    .snapshots = json_array()};
    struct reader reader = {.recording = recording};
    char *problem = take_file(&reader, file);
    json_decref(reader.open_snapshot);
    fclose(file);
    if (problem == NULL)
        return recording;

    complain("%s %s", path, problem);
    free(problem);
    recording_free(recording);
    return NULL;
}

void recording_free(struct recording *recording)
{
    json_decref(recording->header);
    json_decref(recording->modules);
    json_decref(recording->stacks);
    json_decref(recording->collections);
    json_decref(recording->usage);
    json_decref(recording->notes);
    json_decref(recording->snapshots);
    json_decref(recording->end);
    free(recording);
}

json_t *recording_read_header(const char *path)
{
    json_auto_t *record = json_load_file(path, JSON_DISABLE_EOF_CHECK, NULL);
    return is_header(record) ? json_incref(record) : NULL;
}

char *recording_title(const json_t *header)
{
    char *title = text_format("process %" PRId64 " (", number_of(header, "pid"));
    json_t *word;
    FOR_EACH_ITEM (word, json_object_get(header, "command")) {
        const char *text = json_is_string(word) ? json_string_value(word) : "";
        bool fits = word_index == 0 || strlen(title) + strlen(text) <= LONGEST_TITLE;
        char *longer = text_format("%s%s%s", title, word_index > 0 ? " " : "", fits ? text : "...");
        free(title);
        title = longer;
        if (!fits)
            break;
    }
    char *closed = text_format("%s)", title);
    free(title);
    return closed;
}
