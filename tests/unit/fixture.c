/* fixture.c - it does without Check, so that a stand-alone program can use it too. */
#include "tests/unit/fixture.h"

#include "platform/memory.h"
#include "src/base/message.h"
#include "src/mark/team.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct open_span {
    struct span *span;
    size_t next_slot;
};

struct helper {
    struct member *member;
    uint64_t idle_nanoseconds;
};

static struct open_span open_spans[MAX_KINDS][CLASS_COUNT];
static struct range listed_roots;
static uint64_t random_state;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "fixture: cannot %s\n", what);
    exit(EXIT_FAILURE);
}

void start_heap(void)
{
    require(hblk_init() && mark_init(), "start the heap");
    size_classes_init(false);
}

static void close_span(struct open_span *open)
{
    if (open->span != NULL)
        sweep_recount(open->span);
    *open = (struct open_span){0};
}

static struct cell find_free_cell(unsigned kind, unsigned size_class)
{
    for (struct open_span *open = &open_spans[kind][size_class];; close_span(open)) {
        if (open->span == NULL) {
            open->span = sweep_find_span(kind, size_class, POOL_MAY_GROW);
            require(open->span != NULL, "get a span");
            span_own(open->span);
        }
        while (open->next_slot < open->span->cells) {
            struct cell cell = span_cell(open->span, open->next_slot++);
            if (*cell.state == CELL_FREE)
                return cell;
        }
    }
}

static void *new_large_object(unsigned kind, size_t bytes)
{
    struct span *span = span_create_large(kind, bytes, HBLK_BYTES, POOL_MAY_GROW);
    require(span != NULL, "get a large object");
    void *object = memset((void *)span_start(span), 0, bytes);
    span_publish_large(span);
    return object;
}

void *new_object(unsigned kind, size_t bytes)
{
    if (size_class_of(bytes) == LARGE_CLASS)
        return new_large_object(kind, align_up(bytes, GRANULE_BYTES));
    struct cell cell = find_free_cell(kind, size_class_of(bytes));
    cell_set_state(cell, CELL_NEW);
    return memset((void *)cell.start, 0, cell_bytes(cell));
}

void **new_words(size_t count)
{
    return new_object(KIND_NORMAL, count * WORD_BYTES);
}

unsigned new_kind(uintptr_t descriptor)
{
    return kind_add((struct kind){.descriptor = descriptor});
}

uintptr_t procedure_descriptor(GC_mark_proc procedure, uintptr_t env)
{
    uintptr_t index = mark_proc_add(procedure, false);
    return GC_MAKE_PROC(index, env);
}

void visit_word(struct GC_ms_entry *top, uintptr_t word)
{
    struct tracer *tracer = (struct tracer *)top;
    tracer->visit(tracer, word);
}

struct cell cell_at(const void *address)
{
    struct cell cell;
    require(cell_find((uintptr_t)address, &cell), "find the cell of an address");
    return cell;
}

struct span *span_at(const void *address)
{
    return cell_span(cell_at(address));
}

bool is_marked(const void *address)
{
    return cell_is_marked(cell_at(address));
}

bool is_live(const void *address)
{
    struct cell cell;
    return cell_find((uintptr_t)address, &cell) && cell_is_live(cell);
}

void begin_marking(struct mark_plan plan)
{
    for (size_t kind = 0; kind < MAX_KINDS; kind++)
        for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++)
            close_span(&open_spans[kind][size_class]);
    sweep_some(SIZE_MAX);
    mark_begin(plan);
}

static void push_listed_roots(void)
{
    mark_range_later(listed_roots);
}

void begin_marking_from(void *const *roots, size_t count)
{
    listed_roots = (struct range){(uintptr_t)roots, (uintptr_t)roots + count * sizeof *roots};
    begin_marking(
        (struct mark_plan){.push_roots = push_listed_roots, .parallel = team_helpers() > 0});
}

void finish_marking(void)
{
    mark_until_done();
    mark_end();
}

void mark_from(void *const *roots, size_t count)
{
    begin_marking_from(roots, count);
    finish_marking();
}

void begin_sweep(void)
{
    sweep_begin(SPANS_IN_USE);
}

void collect_from(void *const *roots, size_t count)
{
    mark_from(roots, count);
    begin_sweep();
    sweep_some(SIZE_MAX);
}

static void *run_helper(void *argument)
{
    struct helper helper = *(struct helper *)argument;
    free(argument);
    team_serve(helper.member, helper.idle_nanoseconds);
    return NULL;
}

void start_helpers(unsigned count, uint64_t idle_nanoseconds)
{
    for (unsigned present = team_helpers(); present < count; present++) {
        struct helper *helper = malloc(sizeof *helper);
        require(helper != NULL, "describe a helper");
        *helper = (struct helper){team_join(), idle_nanoseconds};
        require(helper->member != NULL, "join the team");
        pthread_t thread;
        require(pthread_create(&thread, NULL, run_helper, helper) == 0, "start a helper");
        pthread_detach(thread);
    }
}

void seed_random(uint64_t seed)
{
    random_state = seed;
}

/* SplitMix64, for which neighbouring seeds give unrelated sequences. */
size_t random_below(size_t bound)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) % bound;
}

bool is_filled(const void *start, int byte, size_t bytes)
{
    const unsigned char *first = start;
    return bytes == 0 || (*first == (uint8_t)byte && memcmp(first, first + 1, bytes - 1) == 0);
}

size_t resident_bytes(uintptr_t start, size_t bytes)
{
    size_t resident = 0, page = os_page_bytes();
    for (uintptr_t at = start; at < start + bytes; at += page) {
        unsigned char status;
        if (mincore((void *)at, page, &status) == 0 && status & 1)
            resident += page;
    }
    return resident;
}

void refuse_mappings(bool refused)
{
    struct rlimit limit;
    require(getrlimit(RLIMIT_AS, &limit) == 0, "read the limit on address space");
    limit.rlim_cur = refused ? 0 : limit.rlim_max;
    require(setrlimit(RLIMIT_AS, &limit) == 0, "set the limit on address space");
}

void capture_errors(void)
{
    messages.descriptors[CHANNEL_ERROR] = memfd_create("errors", 0);
    require(messages.descriptors[CHANNEL_ERROR] >= 0, "capture messages");
}

const char *captured_errors(void)
{
    static char text[4 * KIB];
    ssize_t length = pread(messages.descriptors[CHANNEL_ERROR], text, sizeof text - 1, 0);
    require(length >= 0, "read the captured messages");
    text[length] = '\0';
    return text;
}

const char *last_words_of(void (*function)(void))
{
    capture_errors();
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        function();
        _exit(EXIT_SUCCESS);
    }
    int status;
    require(child > 0 && waitpid(child, &status, 0) == child, "run a child process");
    bool aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
    require(aborted || status == 0, "accept a child that neither returns nor aborts");
    return aborted ? captured_errors() : NULL;
}
