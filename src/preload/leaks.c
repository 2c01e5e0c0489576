#include "src/preload/leaks.h"

#include "src/base/message.h"
#include "src/base/meta.h"
#include "src/preload/leaks_trace.h"
#include "src/preload/notes.h"
#include "src/preload/trace.h"
#include "src/record/call_stacks.h"
#include "src/record/modules.h"

#include <unistd.h>

enum { CELL_DIRECT = CELL_BLUE + 1, CELL_INDIRECT, CELL_COUNTED };
enum { PRINTED_LEAKS = 10, PRINTED_FRAMES = 8 };

struct stack_record {
    size_t position;       /* of its next block in the list */
    size_t latest_leak[2]; /* one more than the index; for indirect leaks, and direct */
};

/* Blocks are kept by their offsets, which a later scan cannot take for pointers. */
static struct {
    struct stack_record *stacks;
    size_t *lost, lost_count; /* in order of their stacks */
    size_t *waiting, waiting_count;
    size_t leader;
    struct vector *leaks;
    bool failed;
} work;

static struct cell block_at(size_t offset)
{
    struct cell cell;
    if (!cell_find(heap.base + offset, &cell))
        fatal("a block vanished during a scan");
    return cell;
}

static void count_lost(struct cell cell)
{
    work.stacks[noted_stack(cell)].position++;
    work.lost_count++;
}

static void list_lost(struct cell cell)
{
    work.lost[--work.stacks[noted_stack(cell)].position] = cell.start - heap.base;
}

static void flood_from(size_t leader, void (*visit)(struct tracer *tracer, uintptr_t word))
{
    struct tracer tracer = {visit, descriptor_trace};
    work.leader = work.waiting[work.waiting_count++] = leader;
    while (work.waiting_count > 0)
        strict_search_block(block_at(work.waiting[--work.waiting_count]), &tracer);
}

static void make_indirect(struct tracer *tracer, uintptr_t block)
{
    (void)tracer;
    size_t offset = block - heap.base;
    struct cell cell = block_at(offset);
    if (*cell.state == CELL_NEW)
        work.waiting[work.waiting_count++] = offset;
    if (*cell.state == CELL_NEW || (*cell.state == CELL_DIRECT && offset != work.leader))
        *cell.state = CELL_INDIRECT;
}

/* Leaders come in order of their stacks, so a stack's latest entry is the only one that can fit. */
static void count_leak(struct cell cell, bool direct)
{
    unsigned stack = noted_stack(cell), owner = noted_stack(block_at(work.leader));
    size_t *latest = &work.stacks[stack].latest_leak[direct];
    *cell.state = CELL_COUNTED;
    if (*latest == 0 || VECTOR_ITEMS(work.leaks, struct leak)[*latest - 1].owner != owner) {
        work.failed |= !VECTOR_APPEND(work.leaks, struct leak, stack, owner, direct, {0});
        if (work.failed)
            return;
        *latest = work.leaks->count;
    }
    struct tally *tally = &VECTOR_ITEMS(work.leaks, struct leak)[*latest - 1].tally;
    *tally = (struct tally){tally->bytes + requested_bytes(cell), tally->blocks + 1};
}

static void count_if_indirect(struct tracer *tracer, uintptr_t block)
{
    (void)tracer;
    struct cell cell = block_at(block - heap.base);
    if (*cell.state == CELL_INDIRECT) {
        count_leak(cell, false);
        work.waiting[work.waiting_count++] = block - heap.base;
    }
}

static void classify(void)
{
    const size_t *end = work.lost + work.lost_count;
    for (const size_t *block = work.lost; block < end; block++) {
        if (*block_at(*block).state == CELL_NEW) {
            *block_at(*block).state = CELL_DIRECT;
            flood_from(*block, make_indirect);
        }
    }
    for (const size_t *block = work.lost; block < end; block++) {
        if (*block_at(*block).state == CELL_DIRECT) {
            work.leader = *block;
            count_leak(block_at(*block), true);
            flood_from(*block, count_if_indirect);
        }
    }
    for (const size_t *block = work.lost; block < end; block++)
        *block_at(*block).state = CELL_NEW;
}

static bool list_and_classify(void)
{
    trace_each_unmarked(count_lost);
    for (unsigned stack = 1; stack <= call_stacks_count(); stack++)
        work.stacks[stack].position += work.stacks[stack - 1].position;
    /* A block waits at most once in a flood. */
    size_t bytes = 2 * work.lost_count * sizeof *work.lost;
    if ((work.lost = meta_alloc(bytes)) == NULL)
        return false;
    work.waiting = work.lost + work.lost_count;
    trace_each_unmarked(list_lost);
    classify();
    meta_free(work.lost, bytes);
    return !work.failed;
}

bool leaks_find(struct vector *leaks)
{
    size_t bytes = (call_stacks_count() + 1) * sizeof *work.stacks;
    work = (__typeof__(work)){.stacks = meta_alloc(bytes), .leaks = leaks};
    bool found = work.stacks != NULL && list_and_classify();
    meta_free(work.stacks, bytes);
    return found;
}

static void print_leak(const struct leak *leak)
{
    print(CHANNEL_ERROR, "%s leak of %zu bytes in %zu blocks, from:\n",
          leak->direct ? "Direct" : "Indirect", leak->tally.bytes, leak->tally.blocks);
    size_t count = 0;
    const struct call_frame *frames = leak->stack ? call_stack_frames(leak->stack, &count) : NULL;
    for (size_t i = 0; i < min_size(count, PRINTED_FRAMES); i++)
        print(CHANNEL_ERROR, "    %s+0x%zx\n",
              frames[i].module ? module_numbered(frames[i].module)->path : "",
              module_linked_address(frames[i].module, frames[i].pc - 1));
}

static struct leak *largest_of(struct vector *leaks)
{
    struct leak *largest = NULL;
    VECTOR_FOR_EACH (leaks, struct leak, leak)
        if (leak->tally.blocks > 0 && (!largest || leak->tally.bytes > largest->tally.bytes))
            largest = leak;
    return largest;
}

void leaks_print(struct vector *leaks)
{
    struct tally total = {0};
    VECTOR_FOR_EACH (leaks, struct leak, leak)
        total = (struct tally){total.bytes + leak->tally.bytes, total.blocks + leak->tally.blocks};
    if (total.blocks == 0)
        return;
    print(CHANNEL_ERROR, "gleaner: process %d leaked %zu bytes in %zu blocks\n", getpid(),
          total.bytes, total.blocks);
    struct leak *leak;
    for (int i = 0; i < PRINTED_LEAKS && (leak = largest_of(leaks)) != NULL; i++) {
        print_leak(leak);
        leak->tally.blocks = 0;
    }
    print(CHANNEL_ERROR, "gleaner: `gleaner leaks` lists every leak, with names and lines\n");
}
