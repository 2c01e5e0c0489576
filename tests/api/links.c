/* links.c - short and long disappearing links.  Most tests loop over the two. */
#include "tests/api/support.h"

static const struct flavour {
    int (*add)(void **link, const void *object);
    int (*move)(void **link, void **new_link);
    int (*remove)(void **link);
} flavours[] = {
    {GC_general_register_disappearing_link, GC_move_disappearing_link,
     GC_unregister_disappearing_link},
    {GC_register_long_link, GC_move_long_link, GC_unregister_long_link},
};

enum { SHORT, LONG, FLAVOURS };

static void *volatile targets[WATCHED];

static OWN_FRAME void **link_to_new_targets(int flavour, void **links)
{
    for (int i = 0; i < WATCHED; i++) {
        links[i] = targets[i] = GC_malloc(40);
        ck_assert_int_eq(flavours[flavour].add(&links[i], targets[i]), GC_SUCCESS);
    }
    return links;
}

static void **new_links(int flavour)
{
    return link_to_new_targets(flavour, new_unscanned(WATCHED * WORD));
}

static void drop_targets(void)
{
    clear_slots(targets);
    collect();
}

START_TEST(link_is_cleared_when_its_target_dies)
{
    void **links = new_links(_i);
    collect();
    ck_assert_mem_eq(links, (void *)targets, sizeof targets);
    drop_targets();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(hidden_link_in_a_scanned_object_is_cleared)
{
    void **links = link_to_new_targets(_i, GC_malloc(WATCHED * WORD));
    for (int i = 0; i < WATCHED; i++)
        links[i] = (void *)GC_HIDE_POINTER(links[i]);
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
    drop_targets();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(cleared_link_is_no_longer_registered)
{
    void **links = new_links(_i);
    drop_targets();
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(flavours[_i].remove(&links[i]), links[i] != NULL);
}
END_TEST

START_TEST(unregistered_link_is_left_alone)
{
    void **links = new_links(_i);
    for (int i = 0; i < WATCHED; i++) {
        ck_assert_int_eq(flavours[!_i].remove(&links[i]), 0);
        ck_assert_int_eq(flavours[_i].remove(&links[i]), 1);
        ck_assert_int_eq(flavours[_i].remove(&links[i]), 0);
    }
    drop_targets();
    ck_assert_int_eq(count_set(links), WATCHED);
}
END_TEST

START_TEST(registering_again_changes_the_target)
{
    void **links = new_links(_i);
    for (int i = 0; i < WATCHED; i++) {
        void *successor = GC_malloc(40);
        ck_assert_int_eq(flavours[_i].add(&links[i], successor), GC_DUPLICATE);
        targets[i] = successor;
    }
    collect();
    ck_assert_int_eq(count_set(links), WATCHED);
    drop_targets();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(every_link_to_one_target_is_cleared)
{
    void **first = new_links(_i);
    void **second = new_unscanned(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++) {
        second[i] = targets[i];
        flavours[_i].add(&second[i], targets[i]);
    }
    drop_targets();
    ck_assert_int_le(count_set(first), FEW);
    ck_assert_mem_eq(first, second, WATCHED * WORD);
}
END_TEST

START_TEST(moved_link_is_cleared_at_its_new_place_only)
{
    void **old = new_links(_i);
    void **moved = memset(new_unscanned(WATCHED * WORD), 0xdd, WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++)
        ck_assert_int_eq(flavours[_i].move(&old[i], &moved[i]), GC_SUCCESS);
    collect();
    ck_assert(is_filled(moved, 0xdd, WATCHED * WORD));
    drop_targets();
    ck_assert_int_eq(count_set(old), WATCHED);
    ck_assert_int_le(count_set(moved), FEW);
}
END_TEST

START_TEST(move_reports_what_it_finds)
{
    void **links = new_links(_i);
    void **spare = new_unscanned(2 * WORD);
    const struct flavour *flavour = &flavours[_i];
    ck_assert_int_eq(flavour->move(&links[0], &links[0]), GC_SUCCESS);
    ck_assert_int_eq(flavour->move(&links[0], &links[1]), GC_DUPLICATE);
    ck_assert_int_eq(flavour->move(&spare[0], &spare[0]), GC_NOT_FOUND);
    ck_assert_int_eq(flavour->move(&spare[0], &spare[1]), GC_NOT_FOUND);
    ck_assert_int_eq(flavours[!_i].move(&links[0], &spare[0]), GC_NOT_FOUND);
    ck_assert_int_eq(flavour->remove(&links[0]), 1);
}
END_TEST

static void *volatile revived[WATCHED];

static void revive(void *object, void *index)
{
    revived[(intptr_t)index] = object;
}

START_TEST(only_a_long_link_survives_resurrection)
{
    void **links = new_links(_i);
    for (intptr_t i = 0; i < WATCHED; i++)
        GC_register_finalizer(targets[i], revive, (void *)i, NULL, NULL);
    drop_targets();
    collect();
    ck_assert_int_ge(count_set(revived), NEARLY_ALL);
    ck_assert_int_eq(count_set(links), _i == LONG ? WATCHED : WATCHED - count_set(revived));

    clear_slots(revived);
    collect();
    ck_assert_int_le(count_set(links), FEW);
}
END_TEST

START_TEST(only_a_long_link_survives_while_a_finalizer_can_reach_the_target)
{
    void **links = new_links(_i);
    GC_disable();
    for (intptr_t i = 0; i < WATCHED; i++) {
        void *volatile *owner = GC_malloc(WORD);
        *owner = targets[i];
        GC_register_finalizer((void *)owner, revive, (void *)i, NULL, NULL);
    }
    GC_enable();
    drop_targets();
    if (_i == LONG)
        ck_assert_int_eq(count_set(links), WATCHED);
    else
        ck_assert_int_le(count_set(links), FEW);
}
END_TEST

/* Returns the addresses of WATCHED objects, held nowhere else, that each contain a link. */
static OWN_FRAME void **new_link_holders(int flavour)
{
    void **holders = new_unscanned(WATCHED * WORD);
    GC_init();
    GC_disable();
    for (int i = 0; i < WATCHED; i++) {
        void **holder = holders[i] = GC_malloc_atomic(3 * WORD);
        holder[1] = targets[i] = GC_malloc(40);
        flavours[flavour].add(&holder[1], targets[i]);
    }
    GC_enable();
    return holders;
}

/* A link that outlived its holder would clear a word of whatever took the holder's place. */
static void assert_reused_memory_is_not_cleared(void)
{
    enum { HEIRS = 20 * WATCHED };
    void **heirs = GC_malloc(HEIRS * WORD);
    for (int i = 0; i < HEIRS; i++)
        heirs[i] = memset(GC_malloc_atomic(3 * WORD), 0xdd, 3 * WORD);
    drop_targets();

    int intact = 0;
    for (int i = 0; i < HEIRS; i++)
        intact += is_filled(heirs[i], 0xdd, 3 * WORD);
    ck_assert_int_eq(intact, HEIRS);
}

START_TEST(link_dies_with_the_object_that_holds_it)
{
    new_link_holders(_i);
    collect();
    assert_reused_memory_is_not_cleared();
}
END_TEST

#ifndef PEER_LIBGC
START_TEST(free_drops_the_links_inside_the_object)
{
    void **holders = new_link_holders(_i);
    for (int i = 0; i < WATCHED; i++)
        GC_free(holders[i]);
    assert_reused_memory_is_not_cleared();
}
END_TEST
#endif

static void register_a_misaligned_link(void)
{
    GC_general_register_disappearing_link((void **)((char *)GC_malloc(40) + 1), GC_malloc(8));
}

static void register_a_link_without_an_object(void)
{
    GC_init();
    GC_register_disappearing_link(new_unscanned(WORD));
}

START_TEST(impossible_link_aborts)
{
    ck_assert_int_eq(run_in_child(register_a_misaligned_link).signal, SIGABRT);
    ck_assert_int_eq(run_in_child(register_a_link_without_an_object).signal, SIGABRT);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, link_is_cleared_when_its_target_dies, 0, FLAVOURS);
    tcase_add_loop_test(tests, hidden_link_in_a_scanned_object_is_cleared, 0, FLAVOURS);
    tcase_add_loop_test(tests, cleared_link_is_no_longer_registered, 0, FLAVOURS);
    tcase_add_loop_test(tests, unregistered_link_is_left_alone, 0, FLAVOURS);
    tcase_add_loop_test(tests, registering_again_changes_the_target, 0, FLAVOURS);
    tcase_add_loop_test(tests, every_link_to_one_target_is_cleared, 0, FLAVOURS);
    tcase_add_loop_test(tests, moved_link_is_cleared_at_its_new_place_only, 0, FLAVOURS);
    tcase_add_loop_test(tests, move_reports_what_it_finds, 0, FLAVOURS);
    tcase_add_loop_test(tests, only_a_long_link_survives_resurrection, 0, FLAVOURS);
    tcase_add_loop_test(tests, only_a_long_link_survives_while_a_finalizer_can_reach_the_target, 0,
                        FLAVOURS);
    tcase_add_loop_test(tests, link_dies_with_the_object_that_holds_it, 0, FLAVOURS);
#ifndef PEER_LIBGC
    tcase_add_loop_test(tests, free_drops_the_links_inside_the_object, 0, FLAVOURS);
#endif
    tcase_add_test(tests, impossible_link_aborts);
}
