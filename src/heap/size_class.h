/* size_class.h - the sizes that small objects are rounded up to.
 *
 * Job:       map a request to its class, and a class to the shape of its spans.
 * Invariant: sizes step by a granule up to 256 bytes, then by an eighth of a power of two, and a
 *            span wastes at most a sixteenth of itself.  Class 0 stands for large objects.
 * Locking:   written at start-up, and under the allocation lock when the padding changes.
 */
#ifndef HEAP_SIZE_CLASS_H
#define HEAP_SIZE_CLASS_H

#include "platform/compiler.h"

enum {
    GRANULE_BYTES = 16,
    LARGEST_TABLED_REQUEST = 1024,
    LARGEST_CELL_BYTES = 64 << 10,
    LARGE_CLASS = 0,
    CLASS_COUNT = 81,
};

struct size_class {
    uint32_t cell_bytes;
    uint16_t blocks, cells; /* in each span */
};

struct size_classes {
    uint8_t of_request[LARGEST_TABLED_REQUEST + 1]; /* with the padding */
    size_t padding; /* 1 where a pointer just past an object must keep it, otherwise 0 */
    struct size_class shapes[CLASS_COUNT];
};

INTERNAL struct size_classes size_classes;

void size_classes_init(bool pad_requests);

/* The class for exactly this many bytes, without padding. */
static inline unsigned size_class_of(size_t bytes)
{
    if (bytes <= 256)
        return bytes ? (unsigned)(bytes + GRANULE_BYTES - 1) / GRANULE_BYTES : 1;
    if (bytes > LARGEST_CELL_BYTES)
        return LARGE_CLASS;
    unsigned power = highest_bit(bytes - 1);
    return 8 * (power - 7) + (unsigned)((bytes - 1) >> (power - 3)) + 1;
}

/* The first whose cells have this alignment, a power of two. */
unsigned aligned_size_class_of(size_t bytes, size_t alignment);

/* The bytes that a request needs.  It stays too large if it was. */
static inline size_t padded(size_t request)
{
    return add_sizes(request, size_classes.padding);
}

#endif
