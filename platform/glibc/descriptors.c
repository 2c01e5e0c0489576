/* descriptors.c - the roots that hang off glibc's thread descriptors.
 *
 * A pthread_t is the address of a descriptor.  Static thread-local storage lies next to it, on the
 * side that the CPU dictates.  Below both, in every thread but the main one, is the stack.
 */
#include "platform/frames.h"
#include "platform/glibc/internals.h"
#include "platform/linux/cpu.h"

LIBC_FIELD(pthread_list);
LIBC_FIELD(pthread_tid);
LIBC_FIELD(pthread_dtvp);
LIBC_FIELD(pthread_specific);
LIBC_FIELD(pthread_start_routine);
LIBC_FIELD(rtld_global__dl_stack_used);
LIBC_FIELD(rtld_global__dl_stack_user);
extern const uint32_t _thread_db_sizeof_pthread __attribute__((weak));
extern const uint32_t _thread_db_sizeof_pthread_key_data_level2 __attribute__((weak));
extern char *const __nptl_rtld_global __attribute__((weak));
extern char _dl_stack_used[] __attribute__((weak)), _dl_stack_user[] __attribute__((weak));
__attribute__((weak)) void _dl_get_tls_static_info(size_t *bytes, size_t *alignment);

/* An entry of a thread's vector of TLS blocks.  The one before the first holds their number. */
struct tls_block {
    uintptr_t start;
    uintptr_t from_malloc; /* zero for a block in static storage */
};

enum { MAX_ATTEMPTS = 100 };

static size_t static_tls_bytes; /* with the descriptor */
static uintptr_t thread_lists[2];

bool os_roots_init(void)
{
    /* The lists belong to the loader, or stand alone in a static link. */
    uintptr_t loader = &__nptl_rtld_global ? (uintptr_t)__nptl_rtld_global : 0;
    bool described = loader != 0 && &_thread_db_rtld_global__dl_stack_used;
    thread_lists[0] =
        described ? loader + LIBC_OFFSET(rtld_global__dl_stack_used) : (uintptr_t)_dl_stack_used;
    thread_lists[1] =
        described ? loader + LIBC_OFFSET(rtld_global__dl_stack_user) : (uintptr_t)_dl_stack_user;
    if (thread_lists[0] == 0 || !&_thread_db_sizeof_pthread || !_dl_get_tls_static_info)
        return false;
    size_t alignment;
    _dl_get_tls_static_info(&static_tls_bytes, &alignment);
    static_tls_bytes += CPU_TLS_FOLLOWS_DESCRIPTOR ? _thread_db_sizeof_pthread : 0;
    return true;
}

/* With the descriptor. */
static struct range static_tls_of(pthread_t thread)
{
    uintptr_t end = thread + _thread_db_sizeof_pthread;
    uintptr_t low = CPU_TLS_FOLLOWS_DESCRIPTOR ? thread : end - static_tls_bytes;
    return (struct range){low, low + static_tls_bytes};
}

struct range os_stack_of(pthread_t thread, uintptr_t sp)
{
    /* No description names the stack's start, size and guard size.  They follow the start routine,
     * and are the only such words there that describe a block ending with this storage. */
    struct range tls = static_tls_of(thread);
    uintptr_t end = thread + _thread_db_sizeof_pthread;
    const any_word *field = (const any_word *)(thread + LIBC_OFFSET(pthread_start_routine));
    for (; (uintptr_t)(field + 3) <= end; field++) {
        uintptr_t low = field[0], bytes = field[1], guard = field[2];
        if (low != 0 && low < thread && guard < bytes && low + bytes - tls.high < 64 * KIB)
            return (struct range){low + guard, tls.low};
    }
    return main_stack(sp);
}

static void visit_dynamic_tls(pthread_t thread, os_range_visitor *visit, enum os_lifetime lifetime)
{
    uintptr_t blocks = peek_word(thread + LIBC_OFFSET(pthread_dtvp), OS_LASTING);
    size_t count =
        min_size(peek_word(blocks - sizeof(struct tls_block), lifetime), tls_last_module());
    for (size_t module = 1; module <= count; module++) {
        uintptr_t block = blocks + module * sizeof(struct tls_block);
        if (peek_word(block + offsetof(struct tls_block, from_malloc), lifetime) == 0)
            continue;
        /* The block may be left over from an unloaded module of another size. */
        uintptr_t start = peek_word(block, lifetime);
        if (start != UINTPTR_MAX)
            visit((struct range){start, start + tls_module_bytes(module)}, OS_FLEETING);
    }
}

static void visit_specific_values(pthread_t thread, os_range_visitor *visit)
{
    const any_word *groups = (const any_word *)(thread + LIBC_OFFSET(pthread_specific));
    size_t count = _thread_db_pthread_specific.bits / 8 / sizeof *groups;
    /* The first group of keys is inside the descriptor; the others come from malloc. */
    for (size_t i = 1; i < count; i++) {
        uintptr_t group = groups[i];
        if (group != 0)
            visit((struct range){group, group + _thread_db_sizeof_pthread_key_data_level2},
                  OS_FLEETING);
    }
}

void os_visit_thread_locals(pthread_t thread, os_range_visitor *visit, bool thread_runs)
{
    visit(static_tls_of(thread), OS_LASTING);
    visit_dynamic_tls(thread, visit, thread_runs ? OS_FLEETING : OS_LASTING);
    visit_specific_values(thread, visit);
}

struct walk {
    void (*visit)(const struct walk *walk, pthread_t thread);
    enum os_lifetime lifetime;
    os_range_visitor *visit_range;
    void (*visit_tid)(pid_t tid);
    void (*visit_descriptor)(const struct os_descriptor *descriptor);
    bool in_spares;
};

/* From before it is listed, a descriptor points to its first group of keys, just before. */
static bool is_descriptor(uintptr_t address, enum os_lifetime lifetime)
{
    uintptr_t groups = address + LIBC_OFFSET(pthread_specific);
    return peek_word(groups, lifetime) == groups - _thread_db_sizeof_pthread_key_data_level2;
}

/* False if the walk strayed, as it does when a running thread moves the descriptor under it. */
static bool walk_list(const struct walk *walk, uintptr_t list)
{
    uintptr_t at = peek_word(list, OS_LASTING);
    for (; at != list; at = peek_word(at, walk->lifetime)) {
        uintptr_t thread = at - LIBC_OFFSET(pthread_list);
        if (at == 0 || !is_descriptor(thread, walk->lifetime))
            return false;
        walk->visit(walk, thread);
    }
    return true;
}

static bool walk_list_patiently(const struct walk *walk, uintptr_t list)
{
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++)
        if (walk_list(walk, list))
            return true;
    return false;
}

/* Visits every thread from its creation until it is joined, some perhaps twice. */
static bool walk_descriptors(const struct walk *walk)
{
    bool complete = walk_list_patiently(walk, thread_lists[0]);
    return walk_list_patiently(walk, thread_lists[1]) && complete;
}

/* glibc's own lists keep it. */
void os_keep_thread_result(pthread_t thread)
{
    (void)thread;
}

static void visit_handover(const struct walk *walk, pthread_t thread)
{
    /* The result is a few words before the start routine, and the argument just after it. */
    uintptr_t routine = thread + LIBC_OFFSET(pthread_start_routine);
    walk->visit_range((struct range){routine - 4 * WORD_BYTES, routine + 2 * WORD_BYTES},
                      walk->lifetime);
}

void os_visit_thread_handovers(os_range_visitor *visit, bool others_run)
{
    walk_descriptors(&(struct walk){.visit = visit_handover,
                                    .lifetime = others_run ? OS_FLEETING : OS_LASTING,
                                    .visit_range = visit});
}

static void visit_tid(const struct walk *walk, pthread_t thread)
{
    pid_t tid;
    if (peek(&tid, thread + LIBC_OFFSET(pthread_tid), sizeof tid, walk->lifetime) && tid > 0)
        walk->visit_tid(tid);
}

bool libc_list_threads(void (*visit)(pid_t tid))
{
    return walk_descriptors(
        &(struct walk){.visit = visit_tid, .lifetime = OS_FLEETING, .visit_tid = visit});
}

static void describe(const struct walk *walk, pthread_t thread)
{
    struct os_descriptor descriptor = {
        .id = thread,
        .is_spare = walk->in_spares,
        .record = {thread, static_tls_of(thread).high},
        .tls_table = peek_word(thread + LIBC_OFFSET(pthread_dtvp), walk->lifetime),
    };
    if (peek(&descriptor.tid, thread + LIBC_OFFSET(pthread_tid), sizeof(pid_t), walk->lifetime))
        walk->visit_descriptor(&descriptor);
}

void os_visit_descriptors(void (*visit)(const struct os_descriptor *descriptor))
{
    struct walk walk = {.visit = describe, .lifetime = OS_FLEETING, .visit_descriptor = visit};
    walk_descriptors(&walk);
    /* No description names the list of spare stacks.  It follows the other two. */
    walk.in_spares = true;
    walk_list(&walk, thread_lists[1] + 2 * WORD_BYTES);
}
