/* generations.c - minor collections free young garbage, and miss no store into an old object. */
#include "tests/safety/list.h"
#include "tests/safety/tracking.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MINORS_TO_AGE = 6, OLD_CELLS = 500000 };

/* Returns whether it was a minor one. */
static bool try_minor(void)
{
    wipe_stack();
    return gleaner_collect_minor();
}

#define collect_minor() ck_assert_msg(try_minor(), "the collection was a full one")

/* Leaves all that lives old, and its pages clean. */
static void age(void)
{
    GC_gcollect();
    for (int i = 0; i < MINORS_TO_AGE; i++)
        collect_minor();
}

static void make_old_holders(enum holder_kind kind)
{
    make_holders(kind, NULL);
    age();
}

static void store_young_mortals(void)
{
    fill_parcel_with_mortals();
    move_parcel_to_holders();
}

static void assert_only_holders_kept_mortals(void)
{
    assert_mortals_live();
    empty_holders();
    collect_and_count_deaths();
    assert_mortals_dead();
}

START_TEST(store_into_an_old_object_keeps_a_young_one)
{
    make_old_holders(_i);
    for (int round = 0; round < 2; round++) {
        store_young_mortals();
        collect_minor();
        collect_minor();
        assert_only_holders_kept_mortals();
        age();
    }
}
END_TEST

START_TEST(store_that_is_taken_back_keeps_nothing)
{
    make_old_holders(_i);
    store_young_mortals();
    empty_holders();
    collect_minor();
    assert_mortals_dead();
}
END_TEST

START_TEST(store_by_the_kernel_succeeds_and_keeps_a_young_object)
{
    make_old_holders(_i);
    fill_parcel_with_mortals();
    pipe_parcel_to_holders();
    collect_minor();
    assert_only_holders_kept_mortals();
}
END_TEST

static NOINLINE void store_parcel_along_list(void *list)
{
    for (int i = 0; i < WATCHED; i++, list = GC_NEXT(list))
        ((struct holder *)list)->slot = parcel[i];
    drop(parcel);
}

START_TEST(cells_that_grew_old_in_a_batch_keep_what_is_stored_in_them)
{
    void *volatile list = NULL;
    for (int length = 0; length < WATCHED; length++) {
        void *last = GC_malloc_many(HOLDER_BYTES), *batch = last;
        for (; GC_NEXT(last) != NULL; length++)
            last = GC_NEXT(last);
        GC_NEXT(last) = list;
        list = batch;
    }
    age();
    fill_parcel_with_mortals();
    store_parcel_along_list(list);
    collect_minor();
    assert_mortals_live();
    store_parcel_along_list(list);
    collect_and_count_deaths();
    assert_mortals_dead();
}
END_TEST

static void *receive_and_stay_blocked(void *descriptor)
{
    for (int i = 0; i < WATCHED; i++)
        if (read(*(int *)descriptor, (void *)holder_slots[i], sizeof(void *)) != sizeof(void *))
            abort();
    hold_until_released();
    return NULL;
}

static void *block_and_receive(void *descriptor)
{
    announce_holding();
    return GC_do_blocking(receive_and_stay_blocked, descriptor);
}

/* The pages are protected while the thread is already waiting in read(). */
START_TEST(store_from_a_blocked_thread_keeps_a_young_object)
{
    int channel[2];
    ck_assert_int_eq(pipe(channel), 0);
    make_holders(NORMAL, NULL);
    pthread_t thread = start_thread(REGISTERED, block_and_receive, &channel[0]);
    await_holders(1);
    age();
    fill_parcel_with_mortals();
    ck_assert_int_eq(write(channel[1], (void *)parcel, sizeof parcel), sizeof parcel);
    await_holders(2);
    drop(parcel);
    collect_minor();
    assert_only_holders_kept_mortals();
    release_holders();
    join_thread(REGISTERED, thread);
}
END_TEST

static void assert_tracking_works_again(void)
{
    age();
    store_young_mortals();
    collect_minor();
    assert_only_holders_kept_mortals();
}

/* The child collects first, and must not use up its parent's record. */
START_TEST(store_before_or_after_fork_counts_in_parent_and_child)
{
    bool before_fork = _i;
    make_old_holders(NORMAL);
    fill_parcel_with_mortals();
    if (before_fork)
        move_parcel_to_holders();
    pid_t child = fork();
    if (child != 0)
        ck_assert_int_eq(await_child(child), 0);
    if (!before_fork)
        move_parcel_to_holders();
    ck_assert(try_minor() || child == 0);
    assert_only_holders_kept_mortals();
    assert_tracking_works_again();
    if (child == 0)
        _exit(EXIT_SUCCESS);
}
END_TEST

START_TEST(store_before_or_after_the_descriptor_is_closed_counts)
{
    bool before_closing = _i;
    make_old_holders(NORMAL);
    if (before_closing)
        store_young_mortals();
    ck_assert_int_eq(close(find_tracker()), 0);
    if (!before_closing)
        store_young_mortals();
    try_minor();
    assert_only_holders_kept_mortals();
    assert_tracking_works_again();
}
END_TEST

static int new_event_counter(void)
{
    return (int)syscall(SYS_eventfd2, 0, O_NONBLOCK);
}

/* An event counter has no file type, like the collector's own descriptor. */
START_TEST(file_that_takes_the_number_of_the_descriptor_is_left_alone)
{
    uint64_t written = 42, found = 0;
    make_old_holders(NORMAL);
    int number = find_tracker();
    ck_assert_int_eq(dup2(_i ? new_event_counter() : memfd_create("file", 0), number), number);
    ck_assert_int_eq(write(number, &written, sizeof written), sizeof written);
    lseek(number, 0, SEEK_SET);

    store_young_mortals();
    try_minor();
    assert_only_holders_kept_mortals();
    assert_tracking_works_again();

    ck_assert_int_eq(fcntl(number, F_GETFD), 0);
    ck_assert_int_eq(read(number, &found, sizeof found), sizeof found);
    ck_assert_uint_eq(found, written);
}
END_TEST

struct ring {
    int descriptor;
    struct io_uring_params layout;
};

/* False if the kernel refuses. */
static bool open_ring_with_buffer(struct ring *ring, void *buffer)
{
    *ring = (struct ring){0};
    ring->descriptor = (int)syscall(SYS_io_uring_setup, 1, &ring->layout);
    return ring->descriptor >= 0 &&
           syscall(SYS_io_uring_register, ring->descriptor, IORING_REGISTER_BUFFERS,
                   &(struct iovec){buffer, sizeof parcel}, 1) == 0;
}

static void *map_ring(const struct ring *ring, size_t bytes, off_t part)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->descriptor, part);
    ck_assert(memory != MAP_FAILED);
    return memory;
}

static NOINLINE void read_parcel_into_fixed_buffer(const struct ring *ring, void *buffer)
{
    int channel[2];
    ck_assert_int_eq(pipe(channel), 0);
    ck_assert_int_eq(write(channel[1], (void *)parcel, sizeof parcel), sizeof parcel);
    char *queue = map_ring(ring, ring->layout.sq_off.array + sizeof(unsigned), IORING_OFF_SQ_RING);
    struct io_uring_sqe *request = map_ring(ring, sizeof *request, IORING_OFF_SQES);
    *request = (struct io_uring_sqe){.opcode = IORING_OP_READ_FIXED,
                                     .fd = channel[0],
                                     .addr = (uintptr_t)buffer,
                                     .len = sizeof parcel};
    *(unsigned *)(queue + ring->layout.sq_off.tail) = 1;
    ck_assert_int_eq(
        syscall(SYS_io_uring_enter, ring->descriptor, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), 1);
    ck_assert_mem_eq(buffer, (void *)parcel, sizeof parcel);
    drop(parcel);
}

static bool kernel_allows_fixed_buffers(void)
{
    static char buffer[sizeof parcel];
    struct ring ring;
    pid_t child = fork();
    if (child == 0)
        _exit(open_ring_with_buffer(&ring, buffer) ? EXIT_SUCCESS : EXIT_SKIPPED);
    return await_child(child) != EXIT_SKIPPED;
}

START_TEST(store_into_a_pinned_page_keeps_a_young_object)
{
    bool collects_while_pinned = _i & 1, unpins_before_the_end = _i & 2;
    void **buffer = GC_malloc(LARGE_HOLDER_BYTES);
    struct ring ring;
    age();
    ck_assert(open_ring_with_buffer(&ring, buffer));
    for (int i = 0; collects_while_pinned && i < MINORS_TO_AGE; i++)
        try_minor();
    fill_parcel_with_mortals();
    read_parcel_into_fixed_buffer(&ring, buffer);
    if (unpins_before_the_end)
        ck_assert_int_eq(
            syscall(SYS_io_uring_register, ring.descriptor, IORING_UNREGISTER_BUFFERS, NULL, 0), 0);
    try_minor();
    assert_mortals_live();
    drop(buffer);
    collect_and_count_deaths();
    assert_mortals_dead();
}
END_TEST

static void die_on_userfaultfd(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

static void assert_every_collection_is_full(void)
{
    GC_word minors = statistics().minor_collections;
    GC_enable_incremental();
    ck_assert_int_eq(GC_is_incremental_mode(), 0);
    ck_assert_uint_eq(statistics().tracks_writes, 0);
    GC_gcollect();
    store_young_mortals();
    ck_assert(!try_minor());
    assert_mortals_live();
    empty_holders();
    ck_assert(!try_minor());
    assert_mortals_dead();
    ck_assert_uint_eq(statistics().minor_collections, minors);
}

START_TEST(sandbox_that_kills_on_userfaultfd_gets_full_collections)
{
    bool from_the_start = _i;
    if (from_the_start) {
        die_on_userfaultfd();
        make_holders(NORMAL, NULL);
    } else {
        make_old_holders(NORMAL);
        close(find_tracker());
        die_on_userfaultfd();
    }
    assert_every_collection_is_full();
}
END_TEST

START_TEST(environment_can_turn_generations_off)
{
    setenv("GLEANER_GENERATIONAL", "0", true);
    make_holders(NORMAL, NULL);
    assert_every_collection_is_full();
}
END_TEST

START_TEST(old_garbage_outlives_minor_collections_but_not_a_full_one)
{
    make_old_holders(NORMAL);
    store_young_mortals();
    collect_minor();
    empty_holders();
    struct gleaner_stats before = statistics();
    collect_minor();
    assert_mortals_live();
    GC_gcollect();
    assert_mortals_dead();
    ck_assert_uint_eq(statistics().minor_collections, before.minor_collections + 1);
    ck_assert_uint_eq(statistics().full_collections, before.full_collections + 1);
}
END_TEST

START_TEST(minor_collections_alone_reuse_the_room_of_young_garbage)
{
    make_old_holders(NORMAL);
    for (int i = 0; i < 32; i++) {
        churn(2 * MIB);
        collect_minor();
    }
    ck_assert_uint_lt(GC_get_heap_size(), 16 * MIB);
}
END_TEST

static void allocate_garbage(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 1024)
        GC_reachable_here(GC_malloc_atomic(1000));
}

START_TEST(allocation_alone_brings_minor_collections_and_in_the_end_a_full_one)
{
    const size_t patience = 4096 * MIB;
    struct cell *old = new_list(OLD_CELLS);
    fill_parcel_with_mortals();
    while (statistics().minor_collections < 2 && GC_get_total_bytes() < patience)
        allocate_garbage(MIB);
    ck_assert_uint_ge(statistics().minor_collections, 2);
    assert_mortals_live();

    drop(parcel);
    wipe_stack();
    while (mortal_links_cleared() < NEARLY_ALL && GC_get_total_bytes() < patience)
        allocate_garbage(MIB);
    assert_mortals_dead();
    ck_assert(list_is_intact(old, OLD_CELLS));
}
END_TEST

static NOINLINE void give_parcel_to_finalizers_of_holders(void)
{
    struct holder *holder = first_holder;
    for (int i = 0; i < WATCHED; i++, holder = holder->next)
        GC_register_finalizer_no_order(holder, count_finalized, parcel[i], NULL, NULL);
    drop(parcel);
}

START_TEST(finalizer_of_an_old_object_keeps_its_young_data)
{
    make_old_holders(NORMAL);
    give_parcel_to_finalizers_of_holders();
    age();
    fill_parcel_with_mortals();
    give_parcel_to_finalizers_of_holders();
    collect_minor();
    assert_mortals_live();
    give_parcel_to_finalizers_of_holders();
    collect_and_count_deaths();
    assert_mortals_dead();
}
END_TEST

static NOINLINE void link_holders_to_parcel(void)
{
    for (int i = 0; i < WATCHED; i++) {
        *holder_slots[i] = (void *)GC_HIDE_POINTER(parcel[i]);
        GC_general_register_disappearing_link((void **)holder_slots[i], parcel[i]);
    }
}

START_TEST(link_in_an_old_object_is_cleared_only_if_its_young_target_dies)
{
    bool held = _i;
    make_old_holders(NORMAL);
    fill_parcel_with_mortals();
    link_holders_to_parcel();
    if (!held)
        drop(parcel);
    collect_minor();
    int cleared = 0;
    for (int i = 0; i < WATCHED; i++)
        cleared += *holder_slots[i] == NULL;
    ck_assert_msg(held ? cleared == 0 : cleared >= NEARLY_ALL, "%d links were cleared", cleared);
}
END_TEST

/* Protecting the pages again erases the kernel's record of the stores. */
static void hide_stores_into_holders(void)
{
    int tracker = find_tracker();
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int i = 0; i < WATCHED; i++) {
        struct uffdio_writeprotect request = {{(uintptr_t)holder_slots[i] / page * page, page},
                                              UFFDIO_WRITEPROTECT_MODE_WP};
        ck_assert_int_eq(ioctl(tracker, UFFDIO_WRITEPROTECT, &request), 0);
    }
}

START_TEST(verifier_stops_the_program_only_if_a_store_was_missed)
{
    bool missed = _i;
    int errors = memfd_create("errors", 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        dup2(errors, STDERR_FILENO);
        setenv("GLEANER_VERIFY", "1", true);
        make_old_holders(NORMAL);
        store_young_mortals();
        if (missed)
            hide_stores_into_holders();
        _exit(try_minor() ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    ck_assert_int_eq(await_child(child), missed ? 128 + SIGABRT : 0);
    char message[512] = "";
    ck_assert_int_ge(pread(errors, message, sizeof message - 1, 0), 0);
    ck_assert_int_eq(strstr(message, "GLEANER_VERIFY") != NULL, missed);
}
END_TEST

enum { REUSED_BYTES = 100, DEAD_PER_SURVIVOR = 8 };

/* Each dead cell has a living neighbour, so that its span stays in use. */
static NOINLINE void point_holders_at_free_cells(void)
{
    GC_hidden_pointer dead[WATCHED];
    for (int i = 0; i < WATCHED; i++) {
        parcel[i] = GC_malloc(REUSED_BYTES);
        for (int j = 0; j < DEAD_PER_SURVIVOR; j++)
            dead[i] = GC_HIDE_POINTER(GC_malloc(REUSED_BYTES));
    }
    collect_and_count_deaths();
    for (int i = 0; i < WATCHED; i++)
        *holder_slots[i] = GC_REVEAL_POINTER(dead[i]);
}

static NOINLINE int count_cells_reused(void)
{
    int reused = 0;
    for (int i = 0; i < 4 * DEAD_PER_SURVIVOR * WATCHED; i++) {
        void *object = GC_malloc(REUSED_BYTES);
        for (int j = 0; j < WATCHED; j++)
            reused += *holder_slots[j] == object;
    }
    return reused;
}

START_TEST(verifier_accepts_a_stale_pointer_to_a_reused_cell)
{
    setenv("GLEANER_VERIFY", "1", true);
    make_holders(_i, NULL);
    point_holders_at_free_cells();
    age();
    ck_assert_int_gt(count_cells_reused(), WATCHED / 2);
    collect_minor();
    collect_minor();
}
END_TEST

void add_tests(TCase *tests)
{
    skip_all_unless_writes_are_tracked();
    tcase_add_loop_test(tests, store_into_an_old_object_keeps_a_young_one, 0, HOLDER_KINDS);
    tcase_add_loop_test(tests, store_that_is_taken_back_keeps_nothing, 0, HOLDER_KINDS);
    tcase_add_loop_test(tests, store_by_the_kernel_succeeds_and_keeps_a_young_object, 0,
                        HOLDER_KINDS);
    tcase_add_test(tests, cells_that_grew_old_in_a_batch_keep_what_is_stored_in_them);
    tcase_add_test(tests, store_from_a_blocked_thread_keeps_a_young_object);
    tcase_add_loop_test(tests, store_before_or_after_fork_counts_in_parent_and_child, 0, 2);
    tcase_add_loop_test(tests, store_before_or_after_the_descriptor_is_closed_counts, 0, 2);
    tcase_add_loop_test(tests, file_that_takes_the_number_of_the_descriptor_is_left_alone, 0, 2);
    if (kernel_allows_fixed_buffers())
        tcase_add_loop_test(tests, store_into_a_pinned_page_keeps_a_young_object, 0, 4);
    else
        fputs("skipped the test of pinned pages: io_uring's fixed buffers are denied\n", stderr);
    tcase_add_loop_test(tests, sandbox_that_kills_on_userfaultfd_gets_full_collections, 0, 2);
    tcase_add_test(tests, environment_can_turn_generations_off);
    tcase_add_test(tests, old_garbage_outlives_minor_collections_but_not_a_full_one);
    tcase_add_test(tests, minor_collections_alone_reuse_the_room_of_young_garbage);
    tcase_add_test(tests, allocation_alone_brings_minor_collections_and_in_the_end_a_full_one);
    tcase_add_test(tests, finalizer_of_an_old_object_keeps_its_young_data);
    tcase_add_loop_test(tests, link_in_an_old_object_is_cleared_only_if_its_young_target_dies, 0,
                        2);
    tcase_add_loop_test(tests, verifier_stops_the_program_only_if_a_store_was_missed, 0, 2);
    tcase_add_loop_test(tests, verifier_accepts_a_stale_pointer_to_a_reused_cell, 0, HOLDER_KINDS);
}
