/* global_new.cc - libgccpp: every form of the global new makes a root, and delete removes it. */
#include "tests/cpp/support.h"

#include <cstdint>
#include <initializer_list>
#include <new>

namespace
{

constexpr std::align_val_t page{4096};
constexpr size_t slots_bytes = WATCHED * sizeof(void *);

const struct {
    void *(*allocate)(size_t bytes);
    void (*release)(void *object);
    size_t alignment;
    bool returns_null;
} forms[] = {
    {[](size_t n) { return operator new(n); }, [](void *p) { operator delete(p); }, 16, false},
    {[](size_t n) { return operator new[](n); }, [](void *p) { operator delete[](p); }, 16, false},
    {[](size_t n) { return operator new(n, std::nothrow); },
     [](void *p) { operator delete(p, std::nothrow); }, 16, true},
    {[](size_t n) { return operator new[](n, std::nothrow); },
     [](void *p) { operator delete[](p, std::nothrow); }, 16, true},
    {[](size_t n) { return operator new(n, page); }, [](void *p) { operator delete(p, page); },
     4096, false},
    {[](size_t n) { return operator new[](n, page); }, [](void *p) { operator delete[](p, page); },
     4096, false},
    {[](size_t n) { return operator new(n, page, std::nothrow); },
     [](void *p) { operator delete(p, page, std::nothrow); }, 4096, true},
    {[](size_t n) { return operator new[](n, page, std::nothrow); },
     [](void *p) { operator delete[](p, page, std::nothrow); }, 4096, true},
};

int handler_calls;

void give_up_on_second_call()
{
    if (++handler_calls == 2)
        std::set_new_handler(nullptr);
}

} /* namespace */

START_TEST(object_is_a_root_until_it_is_deleted)
{
    static volatile GC_hidden_pointer hidden;
    in_own_frame([=] {
        void *object = forms[_i].allocate(slots_bytes);
        fill_with_watched(static_cast<void **>(object));
        hidden = GC_HIDE_POINTER(object);
    });
    ck_assert_int_eq(collect_and_count_deaths(), 0);
    in_own_frame([=] { forms[_i].release(GC_REVEAL_POINTER(hidden)); });
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
}
END_TEST

START_TEST(object_is_aligned_and_large_enough)
{
    for (size_t bytes : {0, 1, 16, 1000, 100000}) {
        void *object = forms[_i].allocate(bytes);
        ck_assert_uint_eq(reinterpret_cast<std::uintptr_t>(object) & (forms[_i].alignment - 1), 0);
        char *start =
            static_cast<char *>(GC_base(static_cast<char *>(object) + (bytes ? bytes - 1 : 0)));
        ck_assert_ptr_nonnull(start);
        ck_assert_ptr_eq(start, GC_base(object));
        forms[_i].release(object);
    }
    forms[_i].release(nullptr);
}
END_TEST

START_TEST(impossible_size_fails_as_the_form_promises)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (size_t bytes : {size_t(impossible_bytes), SIZE_MAX}) {
        if (forms[_i].returns_null)
            ck_assert_ptr_null(forms[_i].allocate(bytes));
        else
            ck_assert(throws<std::bad_alloc>([=] { use(forms[_i].allocate(bytes)); }));
    }
}
END_TEST

START_TEST(new_handler_is_called_only_when_memory_runs_out)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    std::set_new_handler(give_up_on_second_call);
    forms[0].release(forms[0].allocate(8));
    ck_assert_int_eq(handler_calls, 0);
    ck_assert(throws<std::bad_alloc>([] { use(forms[0].allocate(impossible_bytes)); }));
    ck_assert_int_eq(handler_calls, 2);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, object_is_a_root_until_it_is_deleted, 0, COUNT_OF(forms));
    tcase_add_loop_test(tests, object_is_aligned_and_large_enough, 0, COUNT_OF(forms));
    tcase_add_loop_test(tests, impossible_size_fails_as_the_form_promises, 0, COUNT_OF(forms));
    tcase_add_test(tests, new_handler_is_called_only_when_memory_runs_out);
}
