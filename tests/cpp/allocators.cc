/* allocators.cc - gc_allocator.h under the standard containers. */
#include <gc/gc_allocator.h>

#include "tests/cpp/support.h"

#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace
{

struct opaque_word {
    void *bits;
};

template <class T>
using gc_vector = std::vector<T, gc_allocator<T>>;

template <class Vector>
__attribute__((noinline)) void append_watched(Vector &vector)
{
    for (int i = 0; i < WATCHED; i++)
        vector.push_back({new_watched(16)});
}

/* Builds a container in memory that the collector does not scan. */
template <class Vector>
Vector *new_unscanned()
{
    return new (std::malloc(sizeof(Vector))) Vector;
}

template <class Vector>
void delete_unscanned(Vector *vector)
{
    vector->~Vector();
    std::free(vector);
}

template <template <class> class Allocator>
void check_storage_is_scanned_and_collectable()
{
    using vector = std::vector<opaque_word *, Allocator<opaque_word *>>;
    static vector *volatile owners[WATCHED];
    in_own_frame([] {
        for (auto &owner : owners)
            owner = new (GC_MALLOC(sizeof(vector)))
                vector(1, static_cast<opaque_word *>(new_watched(16)));
    });
    ck_assert_int_eq(collect_and_count_deaths(), 0);
    for (auto &owner : owners)
        owner = nullptr;
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
}

struct scanned_word {
    void *pointer;
};

} /* namespace */

GC_DECLARE_PTRFREE(opaque_word);

START_TEST(gc_allocator_keeps_elements_while_the_container_is_reachable)
{
    check_storage_is_scanned_and_collectable<gc_allocator>();
}
END_TEST

START_TEST(ignore_off_page_allocator_does_the_same)
{
    check_storage_is_scanned_and_collectable<gc_allocator_ignore_off_page>();
}
END_TEST

START_TEST(only_types_declared_pointer_free_go_unscanned)
{
    gc_vector<scanned_word> scanned;
    append_watched(scanned);
    ck_assert_int_eq(collect_and_count_deaths(), 0);

    gc_vector<opaque_word> unscanned;
    append_watched(unscanned);
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
    use(scanned.data());
    use(unscanned.data());
}
END_TEST

START_TEST(traceable_storage_is_a_root_until_it_is_freed)
{
    auto *vector = new_unscanned<std::vector<scanned_word, traceable_allocator<scanned_word>>>();
    append_watched(*vector);
    ck_assert_int_eq(collect_and_count_deaths(), 0);
    delete_unscanned(vector);
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
}
END_TEST

START_TEST(containers_that_rebind_survive_collections)
{
    using text = std::basic_string<char, std::char_traits<char>, gc_allocator<char>>;
    std::map<int, text, std::less<int>, gc_allocator<std::pair<const int, text>>> map;
    for (int i = 0; i < WATCHED; i++)
        map[i] = text(100 + i, 'x');
    auto shared = std::allocate_shared<long>(gc_allocator<void>(), 42);

    GC_gcollect();
    churn(8 << 20);
    for (int i = 0; i < WATCHED; i++)
        ck_assert(map[i] == text(100 + i, 'x'));
    ck_assert_int_eq(*shared, 42);
}
END_TEST

START_TEST(elements_are_moved_and_not_copied)
{
    gc_vector<std::vector<int>> vector;
    std::vector<int> element(10);
    const int *storage = element.data();
    vector.push_back(std::move(element));
    vector.resize(100);
    ck_assert_ptr_eq(vector[0].data(), storage);
}
END_TEST

START_TEST(allocators_of_one_family_are_equal)
{
    ck_assert(gc_allocator<int>() == gc_allocator<char>());
    ck_assert(!(traceable_allocator<int>() != traceable_allocator<int>()));
}
END_TEST

START_TEST(count_that_overflows_throws_bad_alloc)
{
    /* Multiplied by the size of a long, this wraps around to 8. */
    const size_t count = ~size_t() / sizeof(long) + 2;
    GC_set_warn_proc(GC_ignore_warn_proc);
    ck_assert(throws<std::bad_alloc>([] { use(gc_allocator<long>().allocate(count)); }));
    ck_assert(throws<std::bad_alloc>([] { use(traceable_allocator<long>().allocate(count)); }));
    ck_assert_ptr_nonnull(GC_base(gc_allocator<long>().allocate(1)));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gc_allocator_keeps_elements_while_the_container_is_reachable);
    tcase_add_test(tests, ignore_off_page_allocator_does_the_same);
    tcase_add_test(tests, only_types_declared_pointer_free_go_unscanned);
    tcase_add_test(tests, traceable_storage_is_a_root_until_it_is_freed);
    tcase_add_test(tests, containers_that_rebind_survive_collections);
    tcase_add_test(tests, elements_are_moved_and_not_copied);
    tcase_add_test(tests, allocators_of_one_family_are_equal);
    tcase_add_test(tests, count_that_overflows_throws_bad_alloc);
}
