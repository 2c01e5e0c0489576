#include "tests/preload/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static const char *const mode_names[] = {"careful", "eager", "guard"};
static int mode;

/* Standard error is a file in memory, since the log goes only to the one that a process starts
 * with. */
static void start_in_mode(const char *name, const char *scan_every)
{
    char library[PATH_MAX];
    REQUIRE(realpath(".libs/libgleaner-malloc.so", library) != NULL);
    REQUIRE(setenv("LD_PRELOAD", library, true) == 0 && setenv("GLEANER_MODE", name, true) == 0);
    REQUIRE(setenv("GLEANER_LOG", "1", true) == 0 && setenv("UNDER_PRELOAD", "1", true) == 0);
    REQUIRE(scan_every == NULL || setenv("GLEANER_SCAN_EVERY", scan_every, true) == 0);
    REQUIRE(dup2(memfd_create("log", MFD_CLOEXEC), STDERR_FILENO) == STDERR_FILENO);
    REQUIRE(fcntl(STDERR_FILENO, F_SETFL, O_APPEND) == 0);
    execl("/proc/self/exe", name, (char *)NULL);
    give_up("execl", __FILE__, __LINE__);
}

static const char *read_log(void)
{
    static char text[MIB];
    ssize_t bytes = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    text[bytes < 0 ? 0 : bytes] = '\0';
    return text;
}

/* What the last test left there may explain its failure. */
static void start_new_log(void)
{
    const char *text = read_log();
    size_t bytes = strlen(text), shown = bytes < 400 ? bytes : 400;
    dprintf(STDOUT_FILENO, "%s", text + bytes - shown);
    REQUIRE(ftruncate(STDERR_FILENO, 0) == 0);
}

void run_in_modes(TCase *tests, int modes, const char *scan_every)
{
    if (getenv("UNDER_PRELOAD") != NULL) {
        const char *name = getenv("GLEANER_MODE");
        for (int i = 0; name != NULL && i < COUNT_OF(mode_names); i++)
            mode |= (strcmp(name, mode_names[i]) == 0) << i;
        tcase_add_checked_fixture(tests, start_new_log, NULL);
        tcase_add_unchecked_fixture(tests, NULL, start_new_log);
        return;
    }
    bool failed = false;
    for (int i = 0; i < COUNT_OF(mode_names); i++) {
        if (!(modes & 1 << i))
            continue;
        pid_t child = fork();
        if (child == 0)
            start_in_mode(mode_names[i], scan_every);
        failed |= wait_for(child) != 0;
    }
    exit(failed);
}

bool mode_is(int modes)
{
    return mode & modes;
}

int count_logged(const char *text)
{
    int count = 0;
    for (const char *at = read_log(); (at = strstr(at, text)) != NULL; at = strchrnul(at, '\n'))
        count++;
    return count;
}

int count_scans(void)
{
    return count_logged(" KiB reclaimed");
}

void give_up(const char *condition, const char *file, int line)
{
    dprintf(STDOUT_FILENO, "%s:%d: %s failed\n", file, line, condition);
    _exit(1);
}

int wait_for(pid_t child)
{
    int status;
    REQUIRE(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child);
    return status;
}

int status_of(void (*function)(void))
{
    pid_t child = fork();
    if (child != 0)
        return wait_for(child);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    function();
    _exit(0);
}

size_t peak_bytes(void)
{
    struct rusage usage;
    REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
    return (size_t)usage.ru_maxrss * KIB;
}

__attribute__((noinline)) void wipe_stack(void)
{
    char frames[32 * KIB];
    explicit_bzero(frames, sizeof frames);
}

__attribute__((noinline)) void *new_filled(size_t bytes, int byte)
{
    void *block = malloc(bytes);
    REQUIRE(block != NULL);
    return opaque(memset(block, byte, bytes)); // NOLINT(clang-analyzer-unix.Malloc)
}

bool is_filled(const void *block, size_t bytes, int byte)
{
    const unsigned char *start = opaque((void *)block);
    return bytes == 0 || (*start == (unsigned char)byte && !memcmp(start, start + 1, bytes - 1));
}

void churn(size_t total, size_t bytes)
{
    for (size_t done = 0; done < total; done += bytes) {
        void *block = new_filled(bytes, 0xee);
        if (mode_is(GUARD))
            free(block);
    }
}
