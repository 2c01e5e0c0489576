/* wide.h - find heap addresses by the widest rules.
 *
 * The sixth byte of every heap address has one of a few values, so a search for those bytes finds
 * pointers at any offset.  Only 47 bits are read, which drops tags.
 *
 * Job:       visit every value in a range that lies in the heap.
 * Invariant: it reads nothing outside the range, whose length is a multiple of 16.
 * Locking:   the world is stopped.
 */
#ifndef PRELOAD_WIDE_H
#define PRELOAD_WIDE_H

#include "src/heap/hblk.h"

#include <string.h>

enum { ADDRESS_BYTES = 6, ADDRESS_BITS = 47 };

typedef uint8_t byte_lanes __attribute__((vector_size(16)));
typedef uint64_t word_lanes __attribute__((vector_size(16)));

ALWAYS_INLINE uintptr_t address_at(uintptr_t at)
{
    uint32_t low;
    uint16_t high;
    memcpy(&low, (const void *)at, sizeof low);
    memcpy(&high, (const void *)(at + sizeof low), sizeof high);
    return ((uintptr_t)high << 32 | low) & low_bits(ADDRESS_BITS);
}

ALWAYS_INLINE void wide_search(struct range range, void (*visit)(uintptr_t word, void *context),
                               void *context)
{
    const uintptr_t base = heap.base, extent = AO_load(&heap.extent);
    const uint8_t first = (uint8_t)(base >> 40),
                  others = (uint8_t)(((base + extent) >> 40) - first);
    for (uintptr_t at = range.low; at < range.high; at += sizeof(byte_lanes)) {
        byte_lanes bytes;
        memcpy(&bytes, (const void *)at, sizeof bytes);
        word_lanes hits = (word_lanes)((byte_lanes)((bytes & 0x7f) - first) <= others);
        if ((hits[0] | hits[1]) == 0)
            continue;
        /* A bit for each byte, with the two halves interleaved. */
        FOR_EACH_BIT (bit, (hits[0] & 0x0101010101010101) | (hits[1] & 0x0202020202020202)) {
            uintptr_t start = at + bit / 8 + bit % 2 * 8 - (ADDRESS_BYTES - 1);
            uintptr_t word = start >= range.low ? address_at(start) : 0;
            if (word - base < extent)
                visit(word, context);
        }
    }
}

#endif
