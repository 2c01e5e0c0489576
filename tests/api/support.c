#include "tests/api/support.h"

#include <atomic_ops.h>
#include <gc/gc_mark.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

size_t opaque_size(size_t bytes)
{
    volatile size_t hidden = bytes;
    return hidden;
}

bool is_filled(const void *start, int byte, size_t bytes)
{
    const unsigned char *content = start;
    return bytes == 0 || (content[0] == byte && memcmp(content, content + 1, bytes - 1) == 0);
}

void *new_unscanned(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

void **new_unscanned_watched(void)
{
    void **slots = new_unscanned(WATCHED * WORD);
    GC_init();
    GC_disable();
    fill_with_watched(slots);
    GC_enable();
    return slots;
}

static OWN_FRAME void store_holder(void *volatile *slot)
{
    void **holder = GC_malloc(WATCHED * WORD);
    fill_with_watched(holder);
    *slot = holder;
}

void hold_watched_in(void *volatile *slot)
{
    store_holder(slot);

    /* One stale copy of the holder's address would keep everything, so displace them all. */
    GC_reachable_here(GC_malloc(WATCHED * WORD));
    churn(4 * KIB);
    wipe_stack();
}

void clear_slots(void *volatile *slots)
{
    for (int i = 0; i < WATCHED; i++)
        slots[i] = NULL;
}

void *link_weakly(void **link, void *object)
{
    *link = object;
    if (GC_general_register_disappearing_link(link, object) != GC_SUCCESS)
        ck_abort_msg("the link at %p was refused", (void *)link);
    return object;
}

int count_set(void *const volatile *slots)
{
    int set = 0;
    for (int i = 0; i < WATCHED; i++)
        set += slots[i] != NULL;
    return set;
}

void collect(void)
{
    wipe_stack();
    GC_gcollect();
}

static OWN_FRAME void store_targets(void *(*make)(void), size_t word, void **links)
{
    void **volatile *holders = GC_malloc_uncollectable(WATCHED * WORD);
    for (int i = 0; i < WATCHED; i++) {
        holders[i] = make();
        holders[i][word] = link_weakly(&links[i], GC_malloc(40));
    }
}

bool word_is_traced(void *(*make)(void), size_t word)
{
    void **links = new_unscanned(WATCHED * WORD);
    store_targets(make, word, links);
    collect();
    collect();

    int kept = count_set(links);
    ck_assert_msg(kept == WATCHED || kept <= FEW, "word %zu kept %d of %d", word, kept, WATCHED);
    return kept == WATCHED;
}

int kind_of(const void *object)
{
    return GC_get_kind_and_size(object, NULL);
}

static int new_scratch_file(void)
{
    int file = memfd_create("output", 0);
    ck_assert_int_ge(file, 0);
    return file;
}

void capture(int fd)
{
    int file = new_scratch_file();
    (void)fflush(NULL);
    ck_assert_int_eq(dup2(file, fd), fd);
    close(file);
}

const char *captured(int fd)
{
    struct stat status;
    (void)fflush(NULL);
    ck_assert_int_eq(fstat(fd, &status), 0);

    char *text = new_unscanned((size_t)status.st_size + 1);
    ck_assert_int_eq(pread(fd, text, (size_t)status.st_size, 0), status.st_size);
    return text;
}

int count_lines(const char *text)
{
    int lines = 0;
    for (; *text != '\0'; text++)
        lines += *text == '\n';
    return lines;
}

bool has_line_with(const char *text, const char *first, const char *second)
{
    while (*text != '\0') {
        size_t length = strcspn(text, "\n");
        if (memmem(text, length, first, strlen(first)) != NULL &&
            memmem(text, length, second, strlen(second)) != NULL)
            return true;
        text += length + (text[length] == '\n');
    }
    return false;
}

struct outcome run_in_child(void (*function)(void))
{
    int out = new_scratch_file();
    int err = new_scratch_file();
    (void)fflush(NULL);

    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        function();
        exit(0);
    }

    int status = 0;
    ck_assert_int_gt(child, 0);
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return (struct outcome){
        .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .out = captured(out),
        .err = captured(err),
    };
}

enum { STILL_MS = 10, PATIENCE_MS = 30000 };

static AO_t free_ticks, locked_ticks;

static void *tick(void *ticks)
{
    AO_fetch_and_add1_full(ticks);
    return NULL;
}

static void *keep_ticking(void *ticks)
{
    for (;;) {
        if (ticks == &locked_ticks)
            GC_call_with_alloc_lock(tick, ticks);
        else
            tick(ticks);
        usleep(200);
    }
    return NULL;
}

static bool moves_within(const AO_t *ticks, int milliseconds)
{
    AO_t before = AO_load(ticks);
    for (int i = 0; i < milliseconds && AO_load(ticks) == before; i++)
        poll(NULL, 0, 1);
    return AO_load(ticks) != before;
}

void start_bystanders(void)
{
    pthread_t thread;
    GC_init();
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, keep_ticking, &free_ticks), 0);
    ck_assert_int_eq(GC_pthread_create(&thread, NULL, keep_ticking, &locked_ticks), 0);
    ck_assert(world_is_running() && lock_is_free());
}

bool lock_is_held(void)
{
    return !moves_within(&locked_ticks, STILL_MS);
}

bool lock_is_free(void)
{
    return moves_within(&locked_ticks, PATIENCE_MS);
}

bool world_is_stopped(void)
{
    return !moves_within(&free_ticks, STILL_MS);
}

bool world_is_running(void)
{
    return moves_within(&free_ticks, PATIENCE_MS);
}
