/* bytes.h - the x86-64 part of compiler.h.  SSE2 is all that it assumes. */
#ifndef PLATFORM_X86_64_BYTES_H
#define PLATFORM_X86_64_BYTES_H

#include <emmintrin.h>
#include <stdint.h>

/* Bit i of the result says whether bytes[i] equals the value, for 64 bytes. */
static inline uint64_t cpu_match_bytes(const uint8_t *bytes, uint8_t value)
{
    const __m128i *lanes = (const void *)bytes;
    __m128i wanted = _mm_set1_epi8((char)value);
    uint64_t matches = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) {
        __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128(lanes + i), wanted);
        matches |= (uint64_t)(unsigned)_mm_movemask_epi8(equal) << 16 * i;
    }
    return matches;
}

/* One turn of a spin loop. */
static inline void cpu_relax(void)
{
    _mm_pause();
}

#endif
