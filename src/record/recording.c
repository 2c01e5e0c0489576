#include "src/record/recording.h"

#include "platform/process.h"
#include "platform/report.h"
#include "src/base/message.h"
#include "src/base/settings.h"
#include "src/base/vector.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FLUSH_INTERVAL (100 * MILLISECOND)

enum {
    LONGEST_PIECE = 256,
    LONGEST_COMMAND = 16 << 10,
    FLUSH_BYTES = 64 << 10,
    MOST_HELD_BYTES = 16 << 20, /* while the file cannot be written */
    SUFFIX_BYTES = 32,
};

bool recording_is_on;

static UNSCANNED char first_path[PATH_MAX - SUFFIX_BYTES], path[PATH_MAX];
static size_t first_pid;
static const char *own_kind;
static uint64_t started_at, flushed_at;
static struct vector held; /* of char */
static size_t flush_at_bytes;
static int failure;

/* The start of the header: first what names the process, then the kind. */
static char signature[LONGEST_PIECE];
static size_t process_bytes;

static void put_bytes(const char *text, size_t bytes)
{
    if (!recording_is_on)
        return;
    if (held.count > MOST_HELD_BYTES || !vector_reserve(&held, held.count + bytes)) {
        failure = failure ? failure : ENOMEM;
        recording_is_on = false;
        return;
    }
    memcpy(VECTOR_ITEMS(&held, char) + held.count, text, bytes);
    held.count += bytes;
}

void record_put(const char *format, ...)
{
    char piece[LONGEST_PIECE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    put_bytes(piece, strlen(piece));
}

/* The length of the character at the start of the text, or zero if that is not valid UTF-8. */
static size_t character_bytes(const uint8_t *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t bytes = 2 + (size_t)(text[0] >= 0xe0) + (size_t)(text[0] >= 0xf0);
    uint32_t code = text[0] & 0x7fU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

void record_put_string(const char *text)
{
    put_bytes("\"", 1);
    while (*text != '\0') {
        size_t bytes = character_bytes((const uint8_t *)text);
        if (bytes == 0 || (uint8_t)*text < ' ' || *text == '"' || *text == '\\')
            record_put("\\u%04x", bytes ? (unsigned)*text : 0xfffdU);
        else
            put_bytes(text, bytes);
        text += max_size(bytes, 1);
    }
    put_bytes("\"", 1);
}

void record_begin(const char *type)
{
    record_put("{\"type\":\"%s\"", type);
}

void record_end(void)
{
    put_bytes("}\n", 2);
    if (held.count >= flush_at_bytes)
        recording_flush();
}

void record_note(const char *text)
{
    record_begin("note");
    record_put(",\"text\":");
    record_put_string(text);
    record_end();
}

enum author { UNREADABLE, OTHER_PROCESS, THIS_RECORDER, OUR_LEAK_FINDER, OUR_OTHER_RECORDER };

static enum author author_of_file(void)
{
    char start[LONGEST_PIECE] = "";
    if (os_read_file(path, start, sizeof start - 1) == 0)
        return UNREADABLE;
    if (strncmp(start, signature, process_bytes) != 0)
        return OTHER_PROCESS;
    if (strncmp(start, signature, strlen(signature)) == 0)
        return THIS_RECORDER;
    return strstr(start, "\"kind\":\"leaks\"") ? OUR_LEAK_FINDER : OUR_OTHER_RECORDER;
}

/* What this process wrote before an exec, or from the other library, is replaced. */
static int try_path(bool is_reserved)
{
    int error = os_write_file(path, OS_CREATE_NEW, held.items, held.count);
    if (error != EEXIST)
        return error;
    enum author author = author_of_file();
    if (author == OUR_LEAK_FINDER) {
        recording_is_on = false;
        return 0;
    }
    bool is_ours = is_reserved || author == THIS_RECORDER || author == OUR_OTHER_RECORDER;
    return is_ours ? os_write_file(path, OS_REPLACE, held.items, held.count) : EEXIST;
}

static int claim_file(void)
{
    int pid = getpid(), error = EEXIST;
    snprintf(path, sizeof path, "%s", first_path);
    if (first_pid == 0 || first_pid == (size_t)pid)
        error = try_path(first_pid != 0);
    for (unsigned n = 0; error == EEXIST; n++) {
        snprintf(path, sizeof path, n ? "%s.%d.%u" : "%s.%d", first_path, pid, n);
        error = try_path(false);
    }
    if (error != 0)
        *path = '\0';
    return error;
}

static int append_to_file(void)
{
    enum author author = author_of_file();
    recording_is_on = author == THIS_RECORDER || author == UNREADABLE;
    return recording_is_on ? os_write_file(path, OS_APPEND, held.items, held.count) : 0;
}

void recording_flush(void)
{
    if (!recording_is_on || held.count == 0)
        return;
    failure = *path ? append_to_file() : claim_file();
    if (failure == 0)
        held.count = 0;
    flush_at_bytes = held.count + FLUSH_BYTES;
    flushed_at = os_now();
}

void recording_flush_if_due(void)
{
    if (os_now() - flushed_at >= FLUSH_INTERVAL)
        recording_flush();
}

static void put_command(void)
{
    static UNSCANNED char command[LONGEST_COMMAND];
    size_t bytes = os_read_command(command, sizeof command);
    record_put(",\"command\":[");
    for (size_t at = 0; at < bytes; at += strlen(command + at) + 1) {
        record_put("%s", at ? "," : "");
        record_put_string(command + at);
    }
    record_put("]");
}

void recording_reopen(void)
{
    recording_is_on = true;
    *path = '\0';
    held.count = 0;
    flush_at_bytes = FLUSH_BYTES;
    started_at = flushed_at = os_now();
    process_bytes = (size_t)snprintf(signature, sizeof signature,
                                     "{\"type\":\"header\",\"format\":\"gleaner-recording\","
                                     "\"version\":1,\"pid\":%d,\"birth\":%zu,",
                                     getpid(), (size_t)os_process_birth());
    snprintf(signature + process_bytes, sizeof signature - process_bytes, "\"kind\":\"%s\"",
             own_kind);
    record_put("%s,\"parent\":%d", signature, getppid());
    put_command();
    record_end();
}

/* The program may change its folder later. */
static bool read_first_path(void)
{
    if (!setting_text("GLEANER_RECORD", first_path, sizeof first_path))
        return false;
    size_t bytes = strlen(first_path) + 1;
    if (*first_path != '/' && getcwd(path, sizeof first_path - bytes) != NULL) {
        size_t folder_bytes = strlen(path);
        memmove(first_path + folder_bytes + 1, first_path, bytes);
        *(char *)mempcpy(first_path, path, folder_bytes) = '/';
    }
    return true;
}

bool recording_open(const char *kind)
{
    if (!read_first_path())
        return false;
    setting_number("GLEANER_RECORD_PID", 1, INT_MAX, &first_pid);
    own_kind = kind;
    recording_reopen();
    recording_flush();
    if (failure != 0)
        recording_close();
    return recording_is_on;
}

void recording_close(void)
{
    recording_flush();
    if (failure != 0)
        print(CHANNEL_ERROR, "gleaner: cannot write the recording %s: %s\n",
              *path ? path : first_path, strerrordesc_np(failure));
    failure = 0;
    recording_is_on = false;
}

const char *recording_path(void)
{
    return path;
}

uint64_t recording_time(void)
{
    return os_now() - started_at;
}
