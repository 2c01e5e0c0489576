/* descriptors.c - the roots that hang off musl's thread descriptors.
 *
 * A pthread_t is the address of a descriptor.  musl publishes no description of it, so
 * os_roots_init() checks this one, which is that of musl 1.2.2 and later.
 */
#include "platform/linux/cpu.h"
#include "platform/linux/libc.h"

#include <errno.h>
#include <limits.h>

struct descriptor {
    uintptr_t self;
#if !CPU_TLS_FOLLOWS_DESCRIPTOR
    uintptr_t tls_blocks;
#endif
    uintptr_t previous, next; /* a ring of the threads that have not ended */
    uintptr_t system_call_entry;
#if !CPU_TLS_FOLLOWS_DESCRIPTOR
    uintptr_t canary;
#endif
    pid_t tid;
    int error_number, state, cancelled;
    uint8_t flags[3];
    uintptr_t mapping, mapping_bytes;
    uintptr_t stack_top, stack_bytes, guard_bytes; /* zero in the main thread */
    uintptr_t result, cleanups, specific_values;
};

enum { STATE_ENDED = 0, MAX_THREADS = 4 << 20 };

static size_t tls_blocks_offset;

/* Descriptors of threads that may be joined after their end.  musl itself keeps no list of them. */
static struct {
    uintptr_t *threads;
    size_t count, bytes;
} unjoined;

static bool describes_own_stack(const struct descriptor *self)
{
    pthread_attr_t attributes;
    void *low;
    size_t bytes;
    return pthread_getattr_np(pthread_self(), &attributes) == 0 &&
           pthread_attr_getstack(&attributes, &low, &bytes) == 0 &&
           (uintptr_t)low + bytes == self->stack_top && bytes == self->stack_bytes;
}

bool os_roots_init(void)
{
    const struct descriptor *self = (const void *)pthread_self();
#if CPU_TLS_FOLLOWS_DESCRIPTOR
    tls_blocks_offset = (uintptr_t)__builtin_thread_pointer() - WORD_BYTES - (uintptr_t)self;
#else
    tls_blocks_offset = offsetof(struct descriptor, tls_blocks);
#endif
    return self->self == (uintptr_t)self && &self->error_number == &errno &&
           self->state != STATE_ENDED && (self->stack_top == 0 || describes_own_stack(self));
}

struct range os_stack_of(pthread_t thread, uintptr_t sp)
{
    const struct descriptor *descriptor = (const void *)thread;
    uintptr_t top = descriptor->stack_top;
    return top ? (struct range){top - descriptor->stack_bytes, top} : main_stack(sp);
}

static void visit_words(uintptr_t start, size_t words, os_range_visitor *visit,
                        enum os_lifetime lifetime)
{
    visit((struct range){start, start + words * WORD_BYTES}, lifetime);
}

/* dlopen gives every thread its blocks at once, and neither they nor their tables are freed. */
void os_visit_thread_locals(pthread_t thread, os_range_visitor *visit, bool thread_runs)
{
    (void)thread_runs;
    const struct descriptor *descriptor = (const void *)thread;
    const any_word *blocks = (void *)peek_word((uintptr_t)thread + tls_blocks_offset, OS_LASTING);
    for (size_t module = min_size(blocks[0], tls_last_module()); module > 0; module--)
        visit((struct range){blocks[module], blocks[module] + tls_module_bytes(module)},
              module < FIRST_UNSIZED_MODULE ? OS_LASTING : OS_FLEETING);
    if (descriptor->specific_values != 0)
        visit_words(descriptor->specific_values, PTHREAD_KEYS_MAX, visit, OS_LASTING);
    visit_words((uintptr_t)&descriptor->result, 1, visit, OS_LASTING);
}

static bool read_descriptor(struct descriptor *copy, uintptr_t thread)
{
    return peek(copy, thread, sizeof *copy, OS_FLEETING) && copy->self == thread;
}

/* Joining unmaps the descriptor, unless it is on a stack that the program supplied. */
static bool may_hold_result(uintptr_t thread, bool if_running)
{
    struct descriptor copy;
    return read_descriptor(&copy, thread) &&
           (copy.state == STATE_ENDED ? copy.result != 0 : if_running);
}

static void forget_threads(bool keep_running)
{
    for (size_t i = unjoined.count; i-- > 0;)
        if (!may_hold_result(unjoined.threads[i], keep_running))
            unjoined.threads[i] = unjoined.threads[--unjoined.count];
}

static bool make_room_for_unjoined(void)
{
    if (unjoined.count * WORD_BYTES < unjoined.bytes)
        return true;
    forget_threads(true);
    if (2 * unjoined.count * WORD_BYTES < unjoined.bytes)
        return true;
    size_t bytes = max_size(2 * unjoined.bytes, os_page_bytes());
    void *grown =
        unjoined.bytes ? os_remap(unjoined.threads, unjoined.bytes, bytes) : os_map(bytes);
    if (grown == NULL)
        return false;
    unjoined.threads = grown;
    unjoined.bytes = bytes;
    return true;
}

void os_keep_thread_result(pthread_t thread)
{
    for (size_t i = 0; i < unjoined.count; i++)
        if (unjoined.threads[i] == (uintptr_t)thread)
            return;
    if (may_hold_result((uintptr_t)thread, true) && make_room_for_unjoined())
        unjoined.threads[unjoined.count++] = (uintptr_t)thread;
}

/* A new thread's argument is on its stack from the start. */
void os_visit_thread_handovers(os_range_visitor *visit, bool others_run)
{
    (void)others_run;
    forget_threads(false); /* the stop has made those known that still run */
    for (size_t i = 0; i < unjoined.count; i++)
        visit_words(unjoined.threads[i] + offsetof(struct descriptor, result), 1, visit,
                    OS_FLEETING);
}

bool libc_list_threads(void (*visit)(pid_t tid))
{
    uintptr_t first = (uintptr_t)pthread_self(), at = first;
    struct descriptor copy;
    for (size_t seen = 0; seen < MAX_THREADS && read_descriptor(&copy, at); seen++) {
        if (copy.tid > 0)
            visit(copy.tid);
        /* A thread that leaves the ring makes one of its own. */
        if (copy.next == first || copy.next == at)
            return copy.next == first;
        at = copy.next;
    }
    return false;
}
