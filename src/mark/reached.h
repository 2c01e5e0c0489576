/* reached.h - marks of its own, for a trace that must leave the collector's alone.
 *
 * Job:       say which object a word holds, and keep a bit for each granule of the heap.
 * Invariant: it changes nothing in the heap.
 * Locking:   the world is stopped from opening to closing.
 */
#ifndef MARK_REACHED_H
#define MARK_REACHED_H

#include "platform/memory.h"
#include "src/heap/hblk.h"
#include "src/heap/size_class.h"
#include "src/mark/descriptor.h"

struct reached {
    uint8_t *bits; /* NULL unless it is open */
    size_t bytes;
};

static inline bool word_holds_object(uintptr_t word, enum pointer_rule rule, struct cell *cell)
{
    return cell_find_allocated(word, cell) &&
           (!rule_checks_displacements(rule) || displacement_is_valid(word - cell->start));
}

/* False if there is no memory. */
static inline bool reached_open(struct reached *reached)
{
    reached->bytes = (heap_blocks() + 1) * (HBLK_BYTES / GRANULE_BYTES / 8);
    reached->bits = os_map(reached->bytes);
    return reached->bits != NULL;
}

static inline void reached_close(struct reached *reached)
{
    if (reached->bits != NULL)
        os_unmap(reached->bits, reached->bytes);
    reached->bits = NULL;
}

static inline bool reached_has(const struct reached *reached, uintptr_t object)
{
    size_t granule = (object - heap.base) / GRANULE_BYTES;
    return reached->bits[granule / 8] >> granule % 8 & 1;
}

static inline void reached_add(struct reached *reached, uintptr_t object)
{
    size_t granule = (object - heap.base) / GRANULE_BYTES;
    reached->bits[granule / 8] |= (uint8_t)(1 << granule % 8);
}

#endif
