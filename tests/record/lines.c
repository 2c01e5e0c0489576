/* Names stay valid JSON, and a recording touches no file but its own. */
#include "platform/report.h"
#include "src/record/recording.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char path[] = "/tmp/gleaner-lines-XXXXXX";

static void start(void)
{
    close(mkstemp(path));
    unlink(path);
    setenv("GLEANER_RECORD", path, true);
    ck_assert(recording_open("collector"));
}

static const char *text_at_end(void)
{
    static char text[4096];
    recording_flush();
    os_read_file(path, text, sizeof text - 1);
    unlink(path);
    return text;
}

static const char *const spellings[][2] = {
    {"a\"b\\c\n", "\"a\\u0022b\\u005cc\\u000a\"}\n"},
    {"\xc3\xa9\xe2\x82\xac\xf0\x9f\x8c\xbe", "\"\xc3\xa9\xe2\x82\xac\xf0\x9f\x8c\xbe\"}\n"},
    {"\xe2\x82", "\"\\ufffd\\ufffd\"}\n"},                       /* cut short */
    {"\xc0\xaf", "\"\\ufffd\\ufffd\"}\n"},                       /* overlong */
    {"\xed\xa0\x80", "\"\\ufffd\\ufffd\\ufffd\"}\n"},            /* a surrogate */
    {"\xf4\x90\x80\x80", "\"\\ufffd\\ufffd\\ufffd\\ufffd\"}\n"}, /* past the last character */
};

START_TEST(any_bytes_become_a_json_string)
{
    start();
    record_note(spellings[_i][0]);
    ck_assert_str_eq(strrchr(text_at_end(), ':') + 1, spellings[_i][1]);
}
END_TEST

START_TEST(a_file_that_was_replaced_is_left_alone)
{
    start();
    ck_assert_int_eq(os_write_file(path, OS_REPLACE, "other\n", 6), 0);
    record_note("late");
    ck_assert_str_eq(text_at_end(), "other\n");
}
END_TEST

START_TEST(records_wait_while_no_descriptor_is_free)
{
    start();
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    record_note("held back");
    recording_flush();
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_ptr_nonnull(strstr(text_at_end(), "held back"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_bytes_become_a_json_string, 0, COUNT_OF(spellings));
    tcase_add_test(tests, a_file_that_was_replaced_is_left_alone);
    tcase_add_test(tests, records_wait_while_no_descriptor_is_free);
}
