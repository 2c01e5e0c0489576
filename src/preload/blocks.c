#include "src/preload/blocks.h"

#include "src/base/alloc_lock.h"
#include "src/base/message.h"
#include "src/heap/page_size.h"
#include "src/heap/sweep.h"
#include "src/preload/careful.h"
#include "src/preload/guard.h"
#include "src/preload/notes.h"
#include "src/preload/room.h"
#include "src/preload/setup.h"
#include "src/preload/stash.h"
#include "src/record/call_stacks.h"
#include "src/record/recorder.h"
#include "src/runtime/need.h"

#include <errno.h>

#define REPORT_BYTES (32 * KIB)

volatile AO_t plain_request_limit;

static volatile unsigned noting;
static enum unwinding unwinding;
static FAST_THREAD_LOCAL size_t unreported_bytes, report_at_bytes;

void blocks_init(void)
{
    page_size_expect_reservations();
    AO_store_release(&plain_request_limit, LARGEST_TABLED_REQUEST + 1);
    if (preload.mode == MODE_LEAKS)
        blocks_start_noting();
}

void blocks_start_noting(void)
{
    unwinding = recorder_unwinding();
    AO_int_store(&noting, true);
    AO_store(&plain_request_limit, 0);
}

void blocks_stop_noting(void)
{
    AO_int_store(&noting, false);
    AO_store(&plain_request_limit, LARGEST_TABLED_REQUEST + 1);
}

ALWAYS_INLINE unsigned stack_of(struct os_caller caller)
{
    if (unlikely(unwinding == UNWIND_ALWAYS))
        return call_stack_unwind(caller);
    return call_stack_find(caller, preload.mode != MODE_CAREFUL);
}

NOINLINE static void *take_note(void *block, size_t request, struct os_caller caller)
{
    struct cell cell;
    if (!cell_find((uintptr_t)block, &cell))
        return block;
    struct note *note = note_of(cell);
    if (unlikely(note == NULL)) {
        WITH_ALLOC_LOCK(span_add_notes(cell_span(cell)));
        note = note_of(cell);
    }
    unsigned stack = stack_of(caller);
    if (note != NULL)
        *note = (struct note){stack, (cell_bytes(cell) - request) & INT32_MAX, false};
    HOLD_IN_REGISTER(block);
    return block;
}

ALWAYS_INLINE void *finish(void *block, size_t request, struct os_caller caller)
{
    if (unlikely(block == NULL))
        errno = ENOMEM;
    return unlikely(AO_int_load(&noting)) ? take_note(block, request, caller) : block;
}

ALWAYS_INLINE void *take_cell(struct thread *self, unsigned size_class)
{
    struct supply *supply = &this_thread->supply;
    void *block = cache_take(supply, &supply->caches[KIND_BLOCK][size_class]);
    return likely(block != NULL) ? block : obtain_cell(self, KIND_BLOCK, size_class, room_provide);
}

ALWAYS_INLINE void *take(size_t request, size_t alignment, bool zeroed)
{
    struct thread *self = preload_enter();
    size_t bytes = padded(request);
    zeroed |= preload.mode == MODE_LEAKS; /* a pointer left from a freed block would hide a leak */
    unsigned size_class =
        alignment > GRANULE_BYTES ? aligned_size_class_of(bytes, alignment) : size_class_of(bytes);
    if (unlikely(size_class == LARGE_CLASS))
        return room_take_large(bytes, alignment, zeroed);
    void *block = take_cell(self, size_class);
    if (zeroed && block != NULL)
        clear_granules((uintptr_t)block, align_up(request, GRANULE_BYTES));
    return block;
}

void *block_allocate(size_t request, struct os_caller caller)
{
    return finish(take(request, GRANULE_BYTES, false), request, caller);
}

void *block_allocate_zeroed(size_t request, struct os_caller caller)
{
    return finish(take(request, GRANULE_BYTES, true), request, caller);
}

void *block_allocate_aligned(size_t request, size_t alignment, struct os_caller caller)
{
    return finish(take(request, max_size(alignment, GRANULE_BYTES), false), request, caller);
}

NOINLINE _Noreturn static void reject(void *block, const char *call)
{
    struct cell cell;
    uintptr_t address = (uintptr_t)block;
    if (!heap_covers(address))
        fatal("%s(%p): invalid pointer: it did not come from malloc", call, block);
    if (cell_find(address, &cell) && cell.start != address)
        fatal("%s(%p): invalid pointer: it is %zu bytes inside the block at %p", call, block,
              address - cell.start, (void *)cell.start);
    bool frees = strcmp(call, "malloc_usable_size") != 0;
    bool reclaims = GC_gc_no > 0 && (preload.mode == MODE_EAGER || call_stacks_count() > 0);
    fatal("%s(%p): %s: the block was freed already%s", call, block,
          frees ? "double free" : "use after free",
          reclaims ? ", or was reclaimed as a leak (GLEANER_MODE=guard reclaims none)" : "");
}

ALWAYS_INLINE struct cell block_at(void *block, const char *call)
{
    struct cell cell;
    if (unlikely(!cell_find((uintptr_t)block, &cell) || cell.start != (uintptr_t)block))
        reject(block, call);
    return cell;
}

ALWAYS_INLINE struct cell checked_live(struct cell cell, const char *call)
{
    uint8_t state = AO_char_load(cell.state);
    if (unlikely(state == CELL_FREE || state >= CELL_HELD || cell_is_sealed(cell) ||
                 (cell.header->size_class == LARGE_CLASS && stash_holds(cell))))
        reject((void *)cell.start, call);
    return cell;
}

ALWAYS_INLINE void drop_note(struct cell cell)
{
    struct note *note = note_of(cell);
    if (likely(note == NULL))
        return;
    if (unlikely(note->looked_dead))
        careful_trust(note->stack);
    *note = (struct note){0};
}

/* Often at first, so that a thread which ends has reported most of what it freed. */
NOINLINE static void report_freed(void)
{
    size_t bytes = unreported_bytes;
    unreported_bytes = 0;
    report_at_bytes = min_size(report_at_bytes + bytes / 2, REPORT_BYTES);
    room_note_freed(bytes);
}

void block_free_past_cache(void *block, const struct hblk *header, uint8_t *state)
{
    unreported_bytes += header->cell_bytes;
    sweep_free_cell((struct cell){header, state, (uintptr_t)block});
    if (unlikely(unreported_bytes >= report_at_bytes))
        report_freed();
}

ALWAYS_INLINE void free_cell(struct cell cell)
{
    struct cache *caches = this_thread->supply.caches[KIND_BLOCK];
    struct cache *cache = &caches[cell.header->size_class];
    if (unlikely(cache->freed == NULL && cache->freed_room == 0 && caches != no_caches))
        cache_flush_freed(cache, cell.header->size_class);
    if (cache->freed_room > 0)
        cache_put_uncleared(cache, cell.start);
    else
        block_free_past_cache((void *)cell.start, cell.header, cell.state);
}

ALWAYS_INLINE void release(struct cell cell)
{
    drop_note(cell);
    if (preload.mode == MODE_GUARD)
        guard_hold(cell);
    else if (likely(cell.header->size_class != LARGE_CLASS))
        free_cell(cell);
    else if (!stash_put(cell))
        room_release_large(cell.start);
}

void block_free_cell(void *block, const struct hblk *header, uint8_t *state)
{
    release(checked_live((struct cell){header, state, (uintptr_t)block}, "free"));
}

void block_refuse_to_free(void *block)
{
    reject(block, "free");
}

/* A search for leaks reads only what was asked for. */
ALWAYS_INLINE size_t usable_bytes(struct cell cell)
{
    size_t bytes = cell_bytes(cell) - size_classes.padding;
    return preload.mode == MODE_LEAKS ? min_size(bytes, requested_bytes(cell)) : bytes;
}

/* Nothing changes, so it is not worth a cache miss to learn whether the block is live. */
size_t block_usable_bytes(void *block)
{
    return usable_bytes(block_at(block, "malloc_usable_size"));
}

/* Pages that the block has just gained may be fresh, and are then left untouched. */
static void clear_growth(struct cell cell, size_t old_bytes, size_t old_room, size_t request)
{
    bool gained_zeros = cell_bytes(cell) > old_room && cell_span(cell)->zeroed;
    size_t end = gained_zeros ? min_size(request, align_up(old_room, HBLK_BYTES)) : request;
    memset((void *)(cell.start + old_bytes), 0, excess(end, old_bytes));
}

ALWAYS_INLINE bool resize_in_place(struct cell cell, size_t bytes)
{
    size_t room = cell_bytes(cell);
    bool fits = bytes <= room && (bytes > room / 2 || room <= 4 * GRANULE_BYTES);
    if (cell.header->size_class != LARGE_CLASS || bytes <= LARGEST_CELL_BYTES)
        return fits;
    /* A tail that was given back could be reused under a dangling pointer. */
    return bytes <= room && preload.mode == MODE_GUARD ? fits : room_resize_large(cell, bytes);
}

void *block_resize(void *block, size_t request, struct os_caller caller)
{
    struct cell cell = checked_live(block_at(block, "realloc"), "realloc");
    size_t old_bytes = usable_bytes(cell), old_room = cell_bytes(cell);
    if (resize_in_place(cell, padded(request))) {
        if (preload.mode == MODE_LEAKS)
            clear_growth(cell, old_bytes, old_room, request);
        drop_note(cell);
        return finish(block, request, caller);
    }
    size_t kept = min_size(old_bytes, request);
    /* A small block that grows by a little will do so again. */
    bool creeps = request > kept && request < 2 * kept;
    void *moved = block_try_allocate(creeps ? request + request / 2 : request);
    if (moved == NULL && creeps)
        moved = block_try_allocate(request);
    if (moved == NULL && (moved = block_allocate(request, caller)) == NULL)
        return NULL;
    if (likely(kept <= LARGEST_CELL_BYTES))
        memcpy(moved, block, kept);
    else
        room_move(moved, block, kept);
    release(cell);
    return moved;
}
