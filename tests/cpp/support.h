/* support.h - what the C++ tests share. */
#ifndef TESTS_CPP_SUPPORT_H
#define TESTS_CPP_SUPPORT_H

#include "tests/support/garbage.h"
#include "tests/support/suite.h"

#include <gc.h>

/* More than any heap can hold.  It is volatile so that the compiler does not object. */
static const volatile size_t impossible_bytes = size_t(1) << 60;

/* Runs the action in a frame of its own, so that its pointers are stale once it returns. */
template <class Action>
__attribute__((noinline)) void in_own_frame(Action action)
{
    action();
}

/* Whether the action throws an Exception. */
template <class Exception, class Action>
bool throws(Action action)
{
    try {
        action();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

/* Makes the compiler perform an allocation whose result the test does not need. */
inline void use(const void *object)
{
    GC_reachable_here(object);
}

#endif
