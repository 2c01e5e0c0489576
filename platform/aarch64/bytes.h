/* bytes.h - the aarch64 part of compiler.h.  It assumes only the base architecture. */
#ifndef PLATFORM_AARCH64_BYTES_H
#define PLATFORM_AARCH64_BYTES_H

#include <arm_neon.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bit i of the result says whether bytes[i] equals the value, for 64 bytes. */
static inline uint64_t cpu_match_bytes(const uint8_t *bytes, uint8_t value)
{
    /* Each match keeps its own bit, and three rounds of pairwise sums gather eight into a byte. */
    uint8x16_t wanted = vdupq_n_u8(value), bits[4];
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++)
        bits[i] = vandq_u8(vceqq_u8(vld1q_u8(bytes + 16 * i), wanted), weights);
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

/* Whether any of eight words is in the range. */
static inline bool cpu_any_word_in_range(const void *words, uintptr_t start, size_t bytes)
{
    uint64x2_t low = vdupq_n_u64(start), length = vdupq_n_u64(bytes), inside = vdupq_n_u64(0);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        uint64x2_t pair = vreinterpretq_u64_u8(vld1q_u8((const uint8_t *)words + 16 * i));
        inside = vorrq_u64(inside, vcltq_u64(vsubq_u64(pair, low), length));
    }
    return vmaxvq_u32(vreinterpretq_u32_u64(inside)) != 0;
}

/* One turn of a spin loop.  Most cores spend no time on "yield". */
static inline void cpu_relax(void)
{
    __asm__ volatile("isb");
}

#endif
