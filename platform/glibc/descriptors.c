/* descriptors.c - the roots that hang off glibc's thread descriptors.
 *
 * A pthread_t is the address of a descriptor.  Static thread-local storage lies just below it, and
 * below that, in every thread but the main one, the stack.
 */
#include "platform/frames.h"
#include "platform/glibc/internals.h"
#include "platform/threads.h"

#include <sys/auxv.h>

LIBC_FIELD(pthread_list);
LIBC_FIELD(pthread_tid);
LIBC_FIELD(pthread_dtvp);
LIBC_FIELD(pthread_specific);
LIBC_FIELD(pthread_start_routine);
LIBC_FIELD(link_map_l_tls_modid);
LIBC_FIELD(rtld_global__dl_stack_used);
LIBC_FIELD(rtld_global__dl_stack_user);
extern const uint32_t _thread_db_sizeof_pthread __attribute__((weak));
extern const uint32_t _thread_db_sizeof_pthread_key_data_level2 __attribute__((weak));
extern char *const __nptl_rtld_global __attribute__((weak));
__attribute__((weak)) void _dl_get_tls_static_info(size_t *bytes, size_t *alignment);

/* An entry of a thread's vector of TLS blocks.  The one before the first holds their number. */
struct tls_block {
    uintptr_t start;
    uintptr_t from_malloc; /* zero for a block in static storage */
};

enum { MAX_ATTEMPTS = 100 };

static size_t static_tls_bytes; /* with the descriptor */

/* The size of each module's block.  Those past the table's end share its last entry. */
static size_t module_bytes[1024];
static size_t last_module;

bool os_roots_init(void)
{
    if (!&_thread_db_rtld_global__dl_stack_used || !&__nptl_rtld_global || !_dl_get_tls_static_info)
        return false;
    size_t alignment;
    _dl_get_tls_static_info(&static_tls_bytes, &alignment);
    return true;
}

static size_t *bytes_of_module(size_t module)
{
    return &module_bytes[min_size(module, sizeof module_bytes / sizeof *module_bytes - 1)];
}

void tls_modules_clear(void)
{
    for (; last_module > 0; last_module--)
        *bytes_of_module(last_module) = 0;
}

void tls_modules_add(uintptr_t link_map, size_t bytes, enum os_lifetime lifetime)
{
    size_t module = peek_word(link_map + LIBC_OFFSET(link_map_l_tls_modid), lifetime);
    if (module == 0 || module > UINT16_MAX)
        return; /* not numbered yet, or freed as it was read */
    last_module = max_size(last_module, module);
    *bytes_of_module(module) = max_size(*bytes_of_module(module), bytes);
}

/* The main stack grows on demand, and the kernel keeps a gap below it. */
static struct range main_stack(uintptr_t sp)
{
    static volatile AO_t known_low;
    uintptr_t top = align_down(getauxval(AT_RANDOM), WORD_BYTES); /* just above argv and environ */
    uintptr_t low = AO_load(&known_low) ? AO_load(&known_low) : align_down(top, os_page_bytes());
    while (!range_holds((struct range){low, top}, sp) && os_is_mapped(low - 1))
        low -= os_page_bytes();
    AO_store(&known_low, low);
    return (struct range){low, top};
}

struct range os_stack_of(pthread_t thread, uintptr_t sp)
{
    /* No description names the stack's start, size and guard size.  They follow the start routine,
     * and are the only such words there that describe a block ending with this descriptor. */
    uintptr_t end = thread + _thread_db_sizeof_pthread;
    const any_word *field = (const any_word *)(thread + LIBC_OFFSET(pthread_start_routine));
    for (; (uintptr_t)(field + 3) <= end; field++) {
        uintptr_t low = field[0], bytes = field[1], guard = field[2];
        if (low != 0 && low < thread && guard < bytes && low + bytes - end < 64 * KIB)
            return (struct range){low + guard, end - static_tls_bytes};
    }
    return main_stack(sp);
}

static void visit_dynamic_tls(pthread_t thread, os_range_visitor *visit, enum os_lifetime lifetime)
{
    uintptr_t blocks = peek_word(thread + LIBC_OFFSET(pthread_dtvp), OS_LASTING);
    size_t count = min_size(peek_word(blocks - sizeof(struct tls_block), lifetime), last_module);
    for (size_t module = 1; module <= count; module++) {
        uintptr_t block = blocks + module * sizeof(struct tls_block);
        if (peek_word(block + offsetof(struct tls_block, from_malloc), lifetime) == 0)
            continue;
        /* The block may be left over from an unloaded module of another size. */
        uintptr_t start = peek_word(block, lifetime);
        if (start != UINTPTR_MAX)
            visit((struct range){start, start + *bytes_of_module(module)}, OS_FLEETING);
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
    uintptr_t end = thread + _thread_db_sizeof_pthread;
    visit((struct range){end - static_tls_bytes, end}, OS_LASTING);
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

/* False if the walk strayed, as it does when a running thread moves the descriptor under it. */
static bool walk_list(const struct walk *walk, uintptr_t list)
{
    uintptr_t at = peek_word(list, OS_LASTING);
    for (size_t unfinished = 0; at != list; at = peek_word(at, walk->lifetime)) {
        uintptr_t thread = at - LIBC_OFFSET(pthread_list), first_word;
        /* A descriptor starts with its own address, or with zero while it is being set up. */
        if (at == 0 || !peek(&first_word, thread, sizeof first_word, walk->lifetime) ||
            (first_word != thread && first_word != 0))
            return false;
        if (first_word != 0)
            walk->visit(walk, thread);
        else if (walk->lifetime == OS_FLEETING && ++unfinished > MAX_ATTEMPTS)
            return false;
    }
    return true;
}

/* Visits every thread from its creation until it is joined, some perhaps twice. */
static void walk_descriptors(const struct walk *walk)
{
    uintptr_t loader = (uintptr_t)__nptl_rtld_global;
    uintptr_t lists[] = {loader + LIBC_OFFSET(rtld_global__dl_stack_used),
                         loader + LIBC_OFFSET(rtld_global__dl_stack_user)};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (int attempt = 0; attempt < MAX_ATTEMPTS && !walk_list(walk, lists[i]); attempt++)
            continue;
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

void os_list_libc_threads(void (*visit)(pid_t tid))
{
    walk_descriptors(
        &(struct walk){.visit = visit_tid, .lifetime = OS_FLEETING, .visit_tid = visit});
}

static void describe(const struct walk *walk, pthread_t thread)
{
    struct os_descriptor descriptor = {
        .id = thread,
        .is_spare = walk->in_spares,
        .record = {thread, thread + _thread_db_sizeof_pthread},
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
    walk_list(&walk, (uintptr_t)__nptl_rtld_global + LIBC_OFFSET(rtld_global__dl_stack_user) +
                         2 * WORD_BYTES);
}
