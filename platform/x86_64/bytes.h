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

/* Whether any of eight words is in the range, which is shorter than half the address space. */
static inline bool cpu_any_word_in_range(const void *words, uintptr_t start, size_t bytes)
{
    const __m128i *lanes = words;
    __m128i low = _mm_set1_epi64x((long long)start), length = _mm_set1_epi64x((long long)bytes);
    __m128i inside = _mm_setzero_si128();
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; i++) {
        __m128i offset = _mm_sub_epi64(_mm_loadu_si128(lanes + i), low);
        inside = _mm_or_si128(inside, _mm_andnot_si128(offset, _mm_sub_epi64(offset, length)));
    }
    return _mm_movemask_pd(_mm_castsi128_pd(inside)) != 0;
}

/* One turn of a spin loop. */
static inline void cpu_relax(void)
{
    _mm_pause();
}

#endif
