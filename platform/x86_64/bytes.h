/* bytes.h - the x86-64 part of compiler.h.  SSE2 is all that it assumes. */
#ifndef PLATFORM_X86_64_BYTES_H
#define PLATFORM_X86_64_BYTES_H

#include <emmintrin.h>
#include <stdbool.h>
#include <stddef.h>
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

/* False only if none of eight words is in the range.  It looks at their upper halves alone. */
static inline bool cpu_any_word_in_range(const void *words, uintptr_t start, size_t bytes)
{
    const float *halves = words;
    uint32_t low = (uint32_t)(start >> 32), width = (uint32_t)((start + bytes) >> 32) - low;
    /* SSE2 compares only signed numbers, so both sides are shifted by half their range. */
    __m128i bias = _mm_set1_epi32((int)(low ^ 1U << 31));
    __m128i limit = _mm_set1_epi32((int)(width ^ 1U << 31)), outside = _mm_set1_epi32(-1);
#pragma GCC unroll 2
    for (unsigned i = 0; i < 16; i += 8) {
        __m128 upper = _mm_shuffle_ps(_mm_loadu_ps(halves + i), _mm_loadu_ps(halves + i + 4),
                                      _MM_SHUFFLE(3, 1, 3, 1));
        outside = _mm_and_si128(
            outside, _mm_cmpgt_epi32(_mm_sub_epi32(_mm_castps_si128(upper), bias), limit));
    }
    return _mm_movemask_epi8(outside) != 0xffff;
}

/* One turn of a spin loop. */
static inline void cpu_relax(void)
{
    _mm_pause();
}

#endif
