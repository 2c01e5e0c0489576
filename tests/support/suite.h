/* suite.h - the frame of every test program.
 *
 * A test file defines add_tests(); suite.c supplies main().  Check forks for each test, so each
 * starts with an uninitialized collector and may change settings, crash or exit.
 */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

#ifdef __cplusplus
extern "C" {
#endif

void add_tests(TCase *tests);

#ifdef __cplusplus
}
#endif

#endif
