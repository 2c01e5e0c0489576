/* notes.h - where each block was allocated, once anyone wants to know.
 *
 * Job:       keep a note beside each cell of the spans that have been allocated from since then.
 * Invariant: a free cell's note is zero, and so is that of a block from before.
 * Locking:   a note belongs to the block's owner, and to a scan.
 */
#ifndef PRELOAD_NOTES_H
#define PRELOAD_NOTES_H

#include "src/heap/hblk.h"

struct note {
    uint32_t stack;
    uint32_t slack : 31;      /* the cell's bytes beyond the request */
    uint32_t looked_dead : 1; /* to some scan */
};

_Static_assert(sizeof(struct note) == NOTE_BYTES, "spans allocate the notes");

/* NULL if the span has none. */
static inline struct note *note_of(struct cell cell)
{
    if (!AO_char_load_acquire(&cell.header->annotated)) /* pairs with span_add_notes() */
        return NULL;
    return (struct note *)cell_span(cell)->notes + (cell.state - cell.header->states);
}

/* The padding makes every note's slack at least one. */
static inline bool has_note(struct cell cell)
{
    const struct note *note = note_of(cell);
    return note != NULL && note->slack != 0;
}

static inline unsigned noted_stack(struct cell cell)
{
    const struct note *note = note_of(cell);
    return note ? note->stack : 0;
}

/* Without a note, the whole cell. */
static inline size_t requested_bytes(struct cell cell)
{
    const struct note *note = note_of(cell);
    return cell_bytes(cell) - (note ? note->slack : 0);
}

static inline void note_erase(struct cell cell)
{
    struct note *note = note_of(cell);
    if (note != NULL)
        *note = (struct note){0};
}

#endif
