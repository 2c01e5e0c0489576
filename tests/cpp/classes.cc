/* classes.cc - gc_cpp.h: the base classes and the placements. */
#define GC_ATOMIC_UNCOLLECTABLE
#include <gc_cpp.h>

#include "tests/cpp/support.h"

#include <new>

namespace
{

struct holder : gc {
    void *volatile slots[WATCHED];
};

struct cell : gc {
    void *volatile content = new_watched(16);
};

int destroyed;

/* Comes first among the bases, so that gc_cleanup does not lie at the object's start. */
struct padding {
    virtual ~padding() = default;
    long words[3] = {};
};

struct resource : padding, gc_cleanup {
    resource *self = this;
    ~resource() override
    {
        destroyed += self == this;
    }
};

struct refusal {
};

struct unconstructible {
    unconstructible()
    {
        throw refusal();
    }
};

void count_cleanup(void *, void *counter)
{
    ++*static_cast<int *>(counter);
}

const struct {
    GCPlacement placement;
    bool scanned, collectable;
} placements[] = {
    {UseGC, true, true},
    {NoGC, true, false},
    {PointerFreeGC, false, true},
    {PointerFreeNoGC, false, false},
};

void *volatile held[WATCHED];

void drop_held()
{
    for (auto &slot : held)
        slot = nullptr;
}

} /* namespace */

START_TEST(gc_objects_live_exactly_while_reachable)
{
    in_own_frame([] {
        for (int i = 0; i < WATCHED; i++)
            held[i] = i % 2 ? new cell : new cell[1];
    });
    ck_assert_int_eq(collect_and_count_deaths(), 0);
    drop_held();
    ck_assert_int_ge(collect_and_count_deaths(), NEARLY_ALL);
}
END_TEST

START_TEST(placement_decides_whether_an_object_is_scanned)
{
    auto *object = new (placements[_i].placement) holder;
    fill_with_watched(object->slots);
    int deaths = collect_and_count_deaths();
    ck_assert_msg(placements[_i].scanned ? deaths == 0 : deaths >= NEARLY_ALL, "%d died", deaths);
    delete object;
}
END_TEST

START_TEST(placement_decides_whether_an_object_is_collectable)
{
    static int deaths;
    in_own_frame([=] {
        for (int i = 0; i < WATCHED; i++) {
            long *array = new (placements[_i].placement) long[4];
            GC_REGISTER_FINALIZER(array, count_cleanup, &deaths, nullptr, nullptr);
        }
    });
    collect_and_count_deaths();
    ck_assert_msg(placements[_i].collectable ? deaths >= NEARLY_ALL : deaths == 0, "%d died",
                  deaths);
}
END_TEST

START_TEST(gc_cleanup_destroys_only_unreachable_objects)
{
    in_own_frame([] {
        for (auto &slot : held)
            slot = new resource;
    });
    collect_and_count_deaths();
    ck_assert_int_eq(destroyed, 0);
    drop_held();
    collect_and_count_deaths();
    ck_assert_int_ge(destroyed, NEARLY_ALL);
    ck_assert_int_le(destroyed, WATCHED);
}
END_TEST

START_TEST(gc_cleanup_does_not_destroy_an_object_twice)
{
    in_own_frame([] {
        for (int i = 0; i < WATCHED; i++) {
            resource on_stack;
            delete new resource;
            (new resource)->~resource();
        }
    });
    collect_and_count_deaths();
    ck_assert_int_eq(destroyed, 3 * WATCHED);
}
END_TEST

START_TEST(cleanup_function_runs_once_its_object_is_unreachable)
{
    static int cleanups;
    in_own_frame([] {
        for (auto &slot : held)
            slot = new (UseGC, count_cleanup, &cleanups) long;
    });
    collect_and_count_deaths();
    ck_assert_int_eq(cleanups, 0);
    drop_held();
    collect_and_count_deaths();
    ck_assert_int_ge(cleanups, NEARLY_ALL);
}
END_TEST

START_TEST(throwing_constructor_cancels_the_cleanup)
{
    static int cleanups;
    for (int i = 0; i < WATCHED; i++) {
        ck_assert(
            throws<refusal>([] { use(new (UseGC, count_cleanup, &cleanups) unconstructible); }));
        ck_assert(
            throws<refusal>([] { use(new (UseGC, count_cleanup, &cleanups) unconstructible[2]); }));
    }
    collect_and_count_deaths();
    ck_assert_int_eq(cleanups, 0);
}
END_TEST

START_TEST(standard_placement_new_allocates_nothing)
{
    alignas(holder) char place[sizeof(holder)];
    ck_assert_ptr_eq(new (place) holder, place);
}
END_TEST

START_TEST(impossible_size_throws_bad_alloc)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    ck_assert(throws<std::bad_alloc>(
        [=] { use(new (placements[_i].placement) char[impossible_bytes]); }));
    ck_assert_ptr_nonnull(GC_base(new (placements[_i].placement) char[8]));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gc_objects_live_exactly_while_reachable);
    tcase_add_loop_test(tests, placement_decides_whether_an_object_is_scanned, 0,
                        COUNT_OF(placements));
    tcase_add_loop_test(tests, placement_decides_whether_an_object_is_collectable, 0,
                        COUNT_OF(placements));
    tcase_add_test(tests, gc_cleanup_destroys_only_unreachable_objects);
    tcase_add_test(tests, gc_cleanup_does_not_destroy_an_object_twice);
    tcase_add_test(tests, cleanup_function_runs_once_its_object_is_unreachable);
    tcase_add_test(tests, throwing_constructor_cancels_the_cleanup);
    tcase_add_test(tests, standard_placement_new_allocates_nothing);
    tcase_add_loop_test(tests, impossible_size_throws_bad_alloc, 0, COUNT_OF(placements));
}
