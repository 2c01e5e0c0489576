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

/* The values that one byte of a heap address can have. */
struct byte_values {
    uint8_t first, others;
};

struct wide_target {
    struct byte_values fifth, sixth;
};

static inline struct byte_values values_of_byte(uintptr_t base, size_t extent, unsigned shift)
{
    size_t others = ((base + extent) >> shift) - (base >> shift);
    return (struct byte_values){(uint8_t)(base >> shift), (uint8_t)min_size(others, UINT8_MAX)};
}

ALWAYS_INLINE word_lanes match_values(byte_lanes bytes, struct byte_values values)
{
    return (word_lanes)((byte_lanes)(bytes - values.first) <= values.others);
}

ALWAYS_INLINE word_lanes sixth_bytes_at(uintptr_t at, struct wide_target target)
{
    byte_lanes bytes;
    memcpy(&bytes, (const void *)at, sizeof bytes);
    /* The byte before, where it is in the same word, rules out most text. */
    return match_values(bytes & 0x7f, target.sixth) &
           (match_values(bytes, target.fifth) << 8 | 0xff);
}

ALWAYS_INLINE bool any_hit(word_lanes hits)
{
    return (hits[0] | hits[1]) != 0;
}

/* Skips whole cache lines that hold nothing like an address. */
ALWAYS_INLINE uintptr_t skip_barren_lines(uintptr_t at, uintptr_t end, struct wide_target target)
{
    while (end - at >= 64 &&
           !any_hit(sixth_bytes_at(at, target) | sixth_bytes_at(at + 16, target) |
                    sixth_bytes_at(at + 32, target) | sixth_bytes_at(at + 48, target)))
        at += 64;
    return at;
}

ALWAYS_INLINE void wide_search(struct range range, void (*visit)(uintptr_t word, void *context),
                               void *context)
{
    uintptr_t base = heap.base, extent = AO_load(&heap.extent);
    struct wide_target target = {values_of_byte(base, extent, 32),
                                 values_of_byte(base, extent, 40)};
    for (uintptr_t at = range.low; (at = skip_barren_lines(at, range.high, target)) < range.high;) {
        /* A bit for each byte of a line: its place in a word, and then which word. */
        uint64_t hits = 0;
        for (unsigned i = 0; i < 4 && at + 16 * i < range.high; i++) {
            word_lanes found = sixth_bytes_at(at + 16 * i, target) & 0x0101010101010101;
            hits |= (found[0] | found[1] << 1) << 2 * i;
        }
        FOR_EACH_BIT (bit, hits) {
            uintptr_t start = at + bit / 8 + bit % 8 * 8 - (ADDRESS_BYTES - 1);
            uintptr_t word = start >= range.low ? address_at(start) : 0;
            if (word - base < extent)
                visit(word, context);
        }
        at = min_size(at + 64, range.high);
    }
}

#endif
