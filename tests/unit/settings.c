/* settings.c - environment variables as people type them. */
#include "src/base/settings.h"
#include "tests/support/suite.h"
#include "tests/unit/fixture.h"

#include <stdlib.h>
#include <string.h>

#define NAME "GLEANER_TEST_SETTING"

enum { LEAST = 2, MOST = 100, UNTOUCHED = 77 };

struct reading {
    const char *text;
    size_t value;
};

static const struct reading good_switches[] = {
    {"1", true},  {"", true},     {"ON", true},  {" Yes\n", true}, {"true", true},
    {"0", false}, {"Off", false}, {"no", false}, {"\tN ", false},  {"FALSE", false},
};
static const char *const bad_switches[] = {"2", "-1", "o", "onn", "y es", "1\n0"};

static const struct reading good_numbers[] = {{"2", 2}, {"100", 100}, {" 42\r\n", 42}, {"010", 10}};
static const char *const bad_numbers[] = {
    "", "1", "101", "-5", "5x", "5 5", "2.5", "0x10", "5k", "18446744073709551621",
};

static const struct reading good_sizes[] = {
    {"0", 0},
    {"4097", 4097},
    {"3k", 3 * KIB},
    {"3K", 3 * KIB},
    {" 12 m ", 12 * MIB},
    {"5G", 5 * KIB *MIB},
    {"17179869183G", SIZE_MAX << 30},
};
static const char *const bad_sizes[] = {
    "", "M", "-1", "1.5G", "1q", "1kk", "1k 1", "17179869184G", "18446744073709551616",
};

static void set(const char *text)
{
    capture_errors();
    ck_assert_int_eq(setenv(NAME, text, true), 0);
}

static void assert_one_line_says(const char *accepted)
{
    const char *message = captured_errors();
    ck_assert_msg(strstr(message, NAME) && strstr(message, accepted), "it said: %s", message);
    ck_assert_ptr_eq(strchr(message, '\n'), message + strlen(message) - 1);
}

START_TEST(unset_variable_changes_nothing_in_silence)
{
    bool on = true;
    size_t number = UNTOUCHED;
    char text[] = "kept";
    capture_errors();
    ck_assert(!setting_switch(NAME, &on) && on);
    ck_assert(!setting_is_on(NAME));
    ck_assert(!setting_number(NAME, LEAST, MOST, &number) && !setting_size(NAME, &number));
    ck_assert(!setting_text(NAME, text, sizeof text));
    ck_assert_uint_eq(number, UNTOUCHED);
    ck_assert_str_eq(text, "kept");
    ck_assert_str_eq(captured_errors(), "");
}
END_TEST

START_TEST(good_switch_is_read)
{
    bool wanted = good_switches[_i].value, on = !wanted;
    set(good_switches[_i].text);
    ck_assert(setting_switch(NAME, &on));
    ck_assert(on == wanted && setting_is_on(NAME) == wanted);
    ck_assert_str_eq(captured_errors(), "");
}
END_TEST

START_TEST(bad_switch_is_reported_and_ignored)
{
    bool on = true;
    set(bad_switches[_i]);
    ck_assert(!setting_switch(NAME, &on) && on);
    assert_one_line_says("1 or 0");
    ck_assert(!setting_is_on(NAME));
}
END_TEST

START_TEST(good_number_is_read)
{
    size_t number = UNTOUCHED;
    set(good_numbers[_i].text);
    ck_assert(setting_number(NAME, LEAST, MOST, &number));
    ck_assert_uint_eq(number, good_numbers[_i].value);
    ck_assert_str_eq(captured_errors(), "");
}
END_TEST

START_TEST(bad_number_is_reported_and_ignored)
{
    size_t number = UNTOUCHED;
    set(bad_numbers[_i]);
    ck_assert(!setting_number(NAME, LEAST, MOST, &number));
    ck_assert_uint_eq(number, UNTOUCHED);
    assert_one_line_says("from 2 to 100");
}
END_TEST

START_TEST(good_size_is_read)
{
    size_t bytes = UNTOUCHED;
    set(good_sizes[_i].text);
    ck_assert(setting_size(NAME, &bytes));
    ck_assert_uint_eq(bytes, good_sizes[_i].value);
    ck_assert_str_eq(captured_errors(), "");
}
END_TEST

START_TEST(bad_size_is_reported_and_ignored)
{
    size_t bytes = UNTOUCHED;
    set(bad_sizes[_i]);
    ck_assert(!setting_size(NAME, &bytes));
    ck_assert_uint_eq(bytes, UNTOUCHED);
    assert_one_line_says("k, M or G");
}
END_TEST

START_TEST(text_is_trimmed_but_never_cut_short)
{
    char text[8];
    set("  a b.log\n");
    ck_assert(setting_text(NAME, text, sizeof text));
    ck_assert_str_eq(text, "a b.log");
    set("a bc.log");
    ck_assert(!setting_text(NAME, text, sizeof text));
    ck_assert_str_eq(text, "a b.log");
    assert_one_line_says("a bc.log");
}
END_TEST

START_TEST(very_long_value_still_gets_one_whole_line)
{
    char text[4 * KIB] = {0};
    set(memset(text, 'x', sizeof text - 1));
    ck_assert(!setting_is_on(NAME));
    assert_one_line_says("1 or 0");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, unset_variable_changes_nothing_in_silence);
    tcase_add_loop_test(tests, good_switch_is_read, 0, COUNT_OF(good_switches));
    tcase_add_loop_test(tests, bad_switch_is_reported_and_ignored, 0, COUNT_OF(bad_switches));
    tcase_add_loop_test(tests, good_number_is_read, 0, COUNT_OF(good_numbers));
    tcase_add_loop_test(tests, bad_number_is_reported_and_ignored, 0, COUNT_OF(bad_numbers));
    tcase_add_loop_test(tests, good_size_is_read, 0, COUNT_OF(good_sizes));
    tcase_add_loop_test(tests, bad_size_is_reported_and_ignored, 0, COUNT_OF(bad_sizes));
    tcase_add_test(tests, text_is_trimmed_but_never_cut_short);
    tcase_add_test(tests, very_long_value_still_gets_one_whole_line);
}
