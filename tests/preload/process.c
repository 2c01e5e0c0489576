/* process.c - scans go on, or are safely skipped, whatever the program does to its process. */
#include "tests/preload/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { BYTES = 200, NOT_ALLOWED = 77 };

static void churn_and_keep_a_block(void)
{
    static void *volatile *volatile holder;
    holder = new_filled(BYTES, 0);
    *holder = new_filled(BYTES, 1);
    wipe_stack();
    churn(5 * MIB, BYTES);
    REQUIRE(is_filled(*holder, BYTES, 1));
}

static void expect_scans(void)
{
    int scans = count_scans(), skips = count_logged("skipped");
    churn_and_keep_a_block();
    REQUIRE(count_scans() >= scans + 3 && count_logged("skipped") == skips);
}

static void expect_skips(const char *reason)
{
    int scans = count_scans();
    churn_and_keep_a_block();
    REQUIRE(count_scans() == scans && count_logged(reason) >= 3);
}

static void expect_scans_here_and_in_a_child(void)
{
    expect_scans();
    REQUIRE(status_of(expect_scans) == 0);
}

START_TEST(children_of_fork_scan)
{
    expect_scans();
    ck_assert_int_eq(status_of(expect_scans_here_and_in_a_child), 0);
    expect_scans();
}
END_TEST

static void start_again_to_scan(void)
{
    execl("/proc/self/exe", "process", (char *)NULL);
    give_up("execl", __FILE__, __LINE__);
}

START_TEST(scans_go_on_after_exec_and_posix_spawn)
{
    expect_scans();
    REQUIRE(system("exit 3") == 3 << 8);
    expect_scans();
    setenv("ONLY_SCAN", "1", true);
    ck_assert_int_eq(status_of(start_again_to_scan), 0);
}
END_TEST

static void close_all_and_scan(void)
{
    expect_scans();
    closefrom(3);
    close(STDIN_FILENO);
    expect_scans();
    REQUIRE(dup(STDERR_FILENO) == STDIN_FILENO);
    for (int descriptor = 3; descriptor < 10; descriptor++)
        REQUIRE(fcntl(descriptor, F_GETFD) == -1);
}

START_TEST(scans_neither_need_nor_leave_a_descriptor)
{
    ck_assert_int_eq(status_of(close_all_and_scan), 0);
}
END_TEST

START_TEST(log_stays_out_of_a_file_that_replaces_standard_error)
{
    FILE *file = tmpfile();
    struct stat facts;
    REQUIRE(file != NULL && dup2(fileno(file), STDERR_FILENO) == STDERR_FILENO);
    churn_and_keep_a_block();
    ck_assert(fstat(STDERR_FILENO, &facts) == 0 && facts.st_size == 0);
}
END_TEST

static void run_short_of_descriptors(void)
{
    struct rlimit limit;
    closefrom(3);
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) == 0);
    expect_skips("skipped");
    for (rlim_t most = 4; most < 8; most++) {
        REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, limit.rlim_max}) == 0);
        churn_and_keep_a_block();
    }
    REQUIRE(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    expect_scans();
}

START_TEST(scans_wait_for_free_descriptors)
{
    ck_assert_int_eq(status_of(run_short_of_descriptors), 0);
}
END_TEST

static void cover_proc(void)
{
    if (unshare(CLONE_NEWNS | (geteuid() == 0 ? 0 : CLONE_NEWUSER)) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("empty", "/proc", "tmpfs", 0, NULL) != 0)
        _exit(NOT_ALLOWED);
}

static void do_without_proc(void)
{
    cover_proc();
    expect_skips("/proc cannot be read");
    REQUIRE(umount("/proc") == 0);
    expect_scans();
}

START_TEST(scans_are_skipped_without_proc)
{
    ck_assert_int_eq(status_of(do_without_proc), 0);
}
END_TEST

/* The calls are made directly, so that the malloc replacement does not see them. */
static void forbid(const unsigned *calls, int count)
{
    struct sock_filter steps[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (int i = 0; i < count; i++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    if (syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){length, steps}) != 0)
        _exit(NOT_ALLOWED);
}

static void forbid_unusual_calls(void)
{
    static const unsigned calls[] = {SYS_process_vm_readv, SYS_ptrace, SYS_mincore, SYS_kcmp,
                                     SYS_userfaultfd,      SYS_mbind,  SYS_bpf};
    forbid(calls, COUNT_OF(calls));
}

static void start_under_a_filter(void)
{
    forbid_unusual_calls();
    start_again_to_scan();
}

START_TEST(scans_go_on_under_an_inherited_filter)
{
    setenv("ONLY_SCAN", "1", true);
    ck_assert_int_eq(status_of(start_under_a_filter), 0);
}
END_TEST

static void set_up_strict_sandbox(void)
{
    static const unsigned calls[] = {SYS_openat, SYS_prctl, SYS_rt_sigaction, SYS_gettid};
    expect_scans();
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    forbid(calls, COUNT_OF(calls));
    expect_skips("sandbox");
}

static void set_up_sandbox_unseen(void)
{
    expect_scans();
    forbid_unusual_calls();
    expect_skips("sandbox");
}

START_TEST(scans_end_with_a_filter_of_the_programs_own)
{
    ck_assert_int_eq(status_of(set_up_strict_sandbox), 0);
    ck_assert_int_eq(status_of(set_up_sandbox_unseen), 0);
}
END_TEST

static void grow_where_advice_is_fatal(void)
{
    static const unsigned calls[] = {SYS_madvise};
    static void *volatile kept[40];
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    forbid(calls, COUNT_OF(calls));
    for (int i = 0; i < COUNT_OF(kept); i++)
        REQUIRE((kept[i] = malloc(1 << 20)) != NULL);
}

START_TEST(heap_grows_in_a_sandbox_without_advising_the_kernel)
{
    ck_assert_int_eq(status_of(grow_where_advice_is_fatal), 0);
}
END_TEST

static void stop_being_dumpable(void)
{
    const uid_t nobody = 65534;
    REQUIRE(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0);
    REQUIRE(geteuid() != 0 || setuid(nobody) == 0 || errno == EINVAL);
    expect_scans();
}

START_TEST(scans_go_on_after_privileges_are_dropped)
{
    ck_assert_int_eq(status_of(stop_being_dumpable), 0);
}
END_TEST

static bool is_allowed(void (*action)(void), const char *what)
{
    bool allowed = status_of(action) != NOT_ALLOWED << 8;
    if (!allowed)
        dprintf(STDOUT_FILENO, "SKIP: %s is not allowed here\n", what);
    return allowed;
}

void add_tests(TCase *tests)
{
    if (getenv("ONLY_SCAN") != NULL) {
        expect_scans();
        _exit(0);
    }
    run_in_modes(tests, ALL_MODES, "1M");
    tcase_add_test(tests, children_of_fork_scan);
    tcase_add_test(tests, scans_go_on_after_exec_and_posix_spawn);
    tcase_add_test(tests, scans_neither_need_nor_leave_a_descriptor);
    tcase_add_test(tests, log_stays_out_of_a_file_that_replaces_standard_error);
    tcase_add_test(tests, scans_wait_for_free_descriptors);
    tcase_add_test(tests, scans_go_on_after_privileges_are_dropped);
    if (is_allowed(cover_proc, "a private mount namespace"))
        tcase_add_test(tests, scans_are_skipped_without_proc);
    if (is_allowed(forbid_unusual_calls, "seccomp")) {
        tcase_add_test(tests, scans_go_on_under_an_inherited_filter);
        tcase_add_test(tests, scans_end_with_a_filter_of_the_programs_own);
        tcase_add_test(tests, heap_grows_in_a_sandbox_without_advising_the_kernel);
    }
}
