/* Stacks get the right frames and numbers, whether they are unwound or recognized. */
#include "src/record/call_stacks.h"
#include "src/record/modules.h"
#include "tests/support/suite.h"
#include "tests/support/system.h"

#include <alloca.h>
#include <gc.h>
#include <string.h>
#include <unistd.h>

/* Keeps a call from becoming a jump. */
#define AFTER_CALL(value) __asm__ volatile("" : "+r"(value))

static volatile bool unwinds;
static volatile int three = 3;
static volatile uintptr_t wrapper_returned_to;

NOINLINE static unsigned allocator(void)
{
    return unwinds ? call_stack_unwind(OS_CALLER) : call_stack_find(OS_CALLER, false);
}

NOINLINE static unsigned wrapper(void)
{
    wrapper_returned_to = (uintptr_t)__builtin_return_address(0);
    unsigned stack = allocator();
    AFTER_CALL(stack);
    return stack;
}

NOINLINE static unsigned descend(int depth)
{
    unsigned stack = depth > 0 ? descend(depth - 1) : wrapper();
    AFTER_CALL(stack);
    return stack;
}

NOINLINE static unsigned with_frame_of(size_t bytes)
{
    char *room = memset(alloca(bytes), 1, bytes);
    AFTER_CALL(room);
    unsigned stack = wrapper();
    AFTER_CALL(stack);
    return stack;
}

static struct call_frame frame_of(unsigned stack, size_t depth)
{
    size_t count;
    const struct call_frame *frames = call_stack_frames(stack, &count);
    ck_assert_uint_gt(count, depth);
    return frames[depth];
}

START_TEST(callers_of_a_wrapper_are_told_apart_and_known_again)
{
    GC_init();
    unwinds = _i;
    unsigned known = 0;
    for (int round = 0; round < three; round++) {
        unsigned first = wrapper();
        ck_assert_uint_eq(frame_of(first, 1).pc, wrapper_returned_to);
        unsigned second = wrapper();
        ck_assert_uint_eq(frame_of(second, 1).pc, wrapper_returned_to);
        ck_assert_uint_ne(first, second);
        known = call_stacks_count();
    }
    ck_assert_uint_eq(known, 2);
}
END_TEST

START_TEST(only_unwinding_tells_apart_stacks_that_differ_far_out)
{
    GC_init();
    unwinds = _i;
    for (int depth = TELLING_FRAMES; depth < TELLING_FRAMES + three; depth++)
        descend(depth);
    ck_assert_uint_eq(call_stacks_count(), unwinds ? 3 : 1);
}
END_TEST

START_TEST(a_deep_stack_keeps_its_inner_frames)
{
    size_t count;
    call_stack_frames(descend(100 * three), &count);
    ck_assert_uint_eq(count, MOST_FRAMES);
}
END_TEST

START_TEST(a_frame_that_varies_in_size_makes_no_flood_of_stacks)
{
    GC_init();
    for (size_t bytes = 64 * KIB; bytes > 0; bytes -= 64) {
        unsigned stack = with_frame_of(bytes);
        ck_assert_uint_eq(frame_of(stack, 1).pc, wrapper_returned_to);
    }
    ck_assert_uint_le(call_stacks_count(), 2);
}
END_TEST

START_TEST(the_program_is_a_module_with_an_absolute_path)
{
    char path[4096] = "";
    ck_assert_int_gt(readlink("/proc/self/exe", path, sizeof path - 1), 0);
    unsigned program = frame_of(wrapper(), 0).module;
    ck_assert_str_eq(module_numbered(program)->path, path);
    ck_assert_uint_eq(module_at((uintptr_t)&three), program);
    ck_assert_uint_eq(module_at((uintptr_t)path), 0);

    unsigned libc = module_at((uintptr_t)strerror(0));
    ck_assert_ptr_nonnull(strstr(module_numbered(libc)->path, ON_GLIBC ? "/libc.so" : "musl"));
    ck_assert_uint_gt(module_numbered(libc)->build_id_bytes, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, callers_of_a_wrapper_are_told_apart_and_known_again, 0, 2);
    tcase_add_loop_test(tests, only_unwinding_tells_apart_stacks_that_differ_far_out, 0, 2);
    tcase_add_test(tests, a_deep_stack_keeps_its_inner_frames);
    tcase_add_test(tests, a_frame_that_varies_in_size_makes_no_flood_of_stacks);
    tcase_add_test(tests, the_program_is_a_module_with_an_absolute_path);
}
