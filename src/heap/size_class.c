#include "src/heap/size_class.h"

#include "src/heap/hblk.h"

struct size_classes size_classes;

static struct size_class shape_for(size_t cell_bytes)
{
    /* With two cells or more in a span, taking one serves more than one allocation. */
    size_t bytes = align_up(2 * cell_bytes, HBLK_BYTES);
    while (bytes % cell_bytes > bytes / 16)
        bytes += HBLK_BYTES;
    return (struct size_class){(uint32_t)cell_bytes, (uint16_t)(bytes / HBLK_BYTES),
                               (uint16_t)(bytes / cell_bytes)};
}

void size_classes_init(bool pad_requests)
{
    for (size_t bytes = GRANULE_BYTES; bytes <= LARGEST_CELL_BYTES;) {
        size_classes.shapes[size_class_of(bytes)] = shape_for(bytes);
        bytes += max_size(GRANULE_BYTES, (size_t)1 << (highest_bit(bytes) - 3));
    }
    size_classes.padding = pad_requests;
    for (size_t request = 0; request <= LARGEST_TABLED_REQUEST; request++)
        size_classes.of_request[request] = (uint8_t)size_class_of(padded(request));
}

unsigned aligned_size_class_of(size_t bytes, size_t alignment)
{
    /* Spans start on block boundaries, so a cell is as aligned as its size. */
    unsigned size_class = alignment <= HBLK_BYTES ? size_class_of(bytes) : LARGE_CLASS;
    while (size_class != LARGE_CLASS && size_classes.shapes[size_class].cell_bytes % alignment != 0)
        size_class++;
    return size_class;
}
