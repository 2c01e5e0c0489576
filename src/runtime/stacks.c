#include "src/runtime/stacks.h"

#include "platform/memory.h"
#include "src/base/address_map.h"
#include "src/mark/mark.h"
#include "src/runtime/roots.h"
#include "src/runtime/world.h"

/* A declared bottom further than this from the stack pointer is that of some other stack. */
#define LARGEST_DECLARED_STACK (1024 * MIB)

enum { USUAL_FRAMES_BYTES = 4096, USUAL_DESCRIPTOR_BYTES = 2048 };

struct fiber {
    uintptr_t high;
    void *const *saved_sp;
};

char *GC_stackbottom;

static pthread_t primordial;
static struct address_map fibers = {.value_bytes = sizeof(struct fiber)}; /* by lowest address */
static volatile AO_t largest_fiber; /* published, like the fiber, by the address lock */

static uintptr_t own_bottom(const struct thread *thread)
{
    return os_stack_of(thread->os.id, (uintptr_t)__builtin_frame_address(0)).high;
}

void stacks_set_primordial(struct thread *thread)
{
    primordial = thread->os.id;
    if (GC_stackbottom == NULL)
        GC_stackbottom = (char *)own_bottom(thread);
}

static bool is_primordial(const struct thread *thread)
{
    return pthread_equal(thread->os.id, primordial);
}

static uintptr_t declared_bottom(const struct thread *thread)
{
    /* Clients store to the variable as they switch fibers, with no call. */
    return is_primordial(thread) ? (uintptr_t)GC_stackbottom : thread->declared_bottom;
}

uintptr_t stacks_bottom_of(const struct thread *thread)
{
    return declared_bottom(thread) ? declared_bottom(thread) : own_bottom(thread);
}

void stacks_declare_bottom(struct thread *thread, uintptr_t bottom)
{
    if (is_primordial(thread))
        GC_stackbottom = (char *)bottom;
    else
        thread->declared_bottom = bottom;
}

int stacks_add_fiber(struct range stack, void *const *saved_sp)
{
    for (AO_t seen; (seen = AO_load(&largest_fiber)) < stack.high - stack.low;)
        AO_compare_and_swap(&largest_fiber, seen, stack.high - stack.low);
    uintptr_t low = align_up(stack.low, WORD_BYTES);
    bool is_new;
    address_lock(low);
    struct fiber *fiber = address_map_obtain(&fibers, low, &is_new);
    if (fiber != NULL && is_new)
        *fiber = (struct fiber){stack.high, saved_sp};
    address_unlock(low);
    return fiber == NULL ? GC_NO_MEMORY : is_new ? GC_SUCCESS : GC_DUPLICATE;
}

int stacks_remove_fiber(uintptr_t low)
{
    low = align_up(low, WORD_BYTES);
    address_lock(low);
    bool found = address_map_remove(&fibers, low);
    address_unlock(low);
    return found ? GC_SUCCESS : GC_NOT_FOUND;
}

static void scan_thread_memory(struct range range, enum os_lifetime lifetime)
{
    roots_scan(range, lifetime, ANY_INTERIOR);
}

static bool push_fiber(uintptr_t low, void *value, void *unused)
{
    (void)unused;
    const struct fiber *fiber = value;
    struct range stack = {low, fiber->high};
    uintptr_t sp = fiber->saved_sp ? (uintptr_t)*fiber->saved_sp : 0;
    mark_root((const void *)low); /* the stack and the slot may themselves be in the heap */
    mark_root(fiber->saved_sp);
    if (sp >= stack.low && sp <= stack.high)
        scan_thread_memory((struct range){sp, stack.high}, OS_LASTING);
    else
        scan_thread_memory(stack, OS_FLEETING); /* it may start with a guard page */
    return true;
}

static bool find_fiber_top(uintptr_t low, void *fiber, void *context)
{
    struct range *frames = context;
    if (range_holds((struct range){low, ((struct fiber *)fiber)->high}, frames->low))
        frames->high = ((struct fiber *)fiber)->high;
    return true;
}

/* Where a stack that is not the thread's own ends, by the best evidence there is. */
static uintptr_t top_of_foreign_stack(const struct thread *thread, struct range own, uintptr_t sp)
{
    struct cell cell;
    if (cell_find(sp, &cell)) {
        mark_root((const void *)sp);
        return cell.start + cell_bytes(cell);
    }
    struct range frames = {sp, 0}, below = {excess(sp, AO_load(&largest_fiber)), sp + 1};
    address_map_filter_range(&fibers, below, find_fiber_top, &frames);
    if (frames.high != 0)
        return frames.high;
    frames.high = declared_bottom(thread);
    if (frames.high - sp <= LARGEST_DECLARED_STACK && !range_holds(own, frames.high - 1) &&
        os_readable_end(frames) == frames.high)
        return frames.high;
    return os_mapping_end(sp);
}

static void scan_frames(const struct thread *thread, struct range frames, enum os_lifetime lifetime)
{
    scan_thread_memory(frames, lifetime);
    if (lifetime == OS_LASTING)
        os_visit_fake_frames(thread->os.fake_stack, frames, scan_thread_memory);
}

/* Nothing says where the thread was on this stack when it left. */
static void scan_abandoned(const struct thread *thread, struct range stack)
{
    stack.low = os_first_touched(stack);
    bool certain = thread->os.fake_stack != NULL && os_readable_end(stack) == stack.high;
    scan_frames(thread, stack, certain ? OS_LASTING : OS_FLEETING);
}

/* Returns the stack pointer that a signal interrupted to get here, or zero. */
static uintptr_t scan_foreign(const struct thread *thread, struct range own, uintptr_t sp)
{
    struct range frames = {sp, top_of_foreign_stack(thread, own, sp)};
    /* The range may run on into a neighbour that a running thread can unmap. */
    bool may_shrink = world_has_running_threads() && thread->os.fake_stack == NULL;
    struct range first = may_shrink ? roots_copy(frames) : frames;
    struct os_stack_switch entry = os_find_stack_switch(first, sp);
    if (entry.top != 0)
        frames.high = min_size(frames.high, entry.top);
    scan_frames(thread, frames, may_shrink ? OS_FLEETING : OS_LASTING);
    return entry.previous_sp;
}

/* After a stack overflow, the interrupted stack pointer is below its stack. */
static uintptr_t past_guard_pages(uintptr_t sp)
{
    for (uintptr_t at = sp; sp != 0 && at - sp < MIB; at = align_up(at + 1, os_page_bytes()))
        if (os_is_mapped(at) && os_readable_end((struct range){at, at + 1}) > at)
            return at;
    return 0;
}

static void scan_stacks_of(const struct thread *thread)
{
    uintptr_t sp = thread->os.sp;
    struct range own = os_stack_of(thread->os.id, sp);
    /* From a signal stack, perhaps to a coroutine's, and from there to the thread's own. */
    for (int hops = 0; hops < 2 && sp != 0 && !range_holds(own, sp); hops++)
        sp = past_guard_pages(scan_foreign(thread, own, sp));
    if (!range_holds(own, sp)) {
        scan_abandoned(thread, own);
        return;
    }
    struct range frames = {sp, own.high};
    scan_frames(thread, frames, OS_LASTING);
    /* If it runs on a stack inside its own, there are live frames below. */
    if (os_find_stack_switch(frames, sp).found)
        scan_abandoned(thread, (struct range){os_stack_of(thread->os.id, 0).low, sp});
}

bool stacks_show_thread_at_rest(const struct thread *thread)
{
    uintptr_t sp = thread->os.calling_sp;
    struct range own = os_stack_of(thread->os.id, thread->os.sp);
    return range_holds(own, sp) &&
           !os_find_stack_switch((struct range){sp, own.high}, sp).in_handler;
}

/* Another CPU wrote these last.  They arrive while the thread before this one is scanned. */
static void prefetch_roots_of(const struct thread *thread)
{
    for (size_t at = 0; at < USUAL_FRAMES_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)(thread->os.sp + at));
    for (size_t at = 0; at < USUAL_DESCRIPTOR_BYTES; at += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)thread->os.id + at));
}

void stacks_push(void)
{
    FOR_EACH_THREAD (thread) {
        if (thread->node.next != NULL)
            prefetch_roots_of((const struct thread *)thread->node.next);
        if (!thread_holds_roots(thread))
            continue;
        scan_stacks_of(thread);
        os_visit_thread_locals(thread->os.id, scan_thread_memory,
                               os_thread_is_blocked(&thread->os));
    }
    os_visit_thread_handovers(scan_thread_memory, world_has_running_threads());
    address_map_filter(&fibers, push_fiber, NULL);
}
