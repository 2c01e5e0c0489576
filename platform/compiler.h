/* compiler.h - what the collector asks of the compiler and the CPU beyond C11.
 *
 * Job:       hints, bit tricks and byte comparisons, all inline.
 * Invariant: nothing here has state or makes a system call.
 * Locking:   none.
 */
#ifndef PLATFORM_COMPILER_H
#define PLATFORM_COMPILER_H

#include <atomic_ops.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__)
#include "platform/x86_64/bytes.h"
#elif defined(__aarch64__)
#include "platform/aarch64/bytes.h"
#endif

#ifndef __GLIBC__
#include "platform/musl/extensions.h"
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Lets other files reach a variable directly, not through the global offset table. */
#define INTERNAL extern __attribute__((visibility("hidden")))

/* For large static data that holds no root, and that no collection need read. */
#define UNSCANNED __attribute__((section("gleaner_unscanned")))
INTERNAL char __start_gleaner_unscanned[], __stop_gleaner_unscanned[]; /* from the linker */

/* One load from the thread pointer.  Libraries that dlopen loads share a small store of these in
 * glibc.  musl has no such store, but its general lookup takes no lock and never allocates. */
#ifdef __GLIBC__
#define FAST_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define FAST_THREAD_LOCAL _Thread_local
#endif

/* The value is in a register here, so a stop at this point finds it.  No access to memory moves
 * across this point, and the compiler cannot work the value out afresh after it. */
#define HOLD_IN_REGISTER(value) __asm__ volatile("" : "+r"(value) : : "memory")

/* Loops over the index of each set bit, lowest first. */
#define FOR_EACH_BIT(index, bits)                                                                  \
    for (uint64_t rest_ = (bits), index; rest_ && ((index) = lowest_bit(rest_), true);             \
         rest_ &= rest_ - 1)

/* 2^64 over the golden ratio: the top bits of a product with it make a good hash. */
#define GOLDEN_MULTIPLIER ((uint64_t)0x9e3779b97f4a7c15)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define WORD_BYTES sizeof(uintptr_t)

enum { CACHE_LINE_BYTES = 64 };

/* A word of the program's memory, whatever type the program gave it. */
typedef uintptr_t __attribute__((may_alias)) any_word;

struct range {
    uintptr_t low, high;
};

static inline bool range_holds(struct range range, uintptr_t address)
{
    return address - range.low < range.high - range.low;
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Subtraction that stops at zero. */
static inline size_t excess(size_t amount, size_t over)
{
    return amount > over ? amount - over : 0;
}

/* Addition that stops at SIZE_MAX, a size that no allocation can have. */
static inline size_t add_sizes(size_t a, size_t b)
{
    return a + b < a ? SIZE_MAX : a + b;
}

static inline uintptr_t align_down(uintptr_t value, size_t power_of_two)
{
    return value & ~(power_of_two - 1);
}

static inline uintptr_t align_up(uintptr_t value, size_t power_of_two)
{
    return align_down(value + power_of_two - 1, power_of_two);
}

static inline unsigned lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned highest_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* The builtin is a library call on a CPU family whose oldest members lack the instruction. */
static inline unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (unsigned)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

/* A mask of 1 to 64 bits. */
static inline uint64_t low_bits(size_t count)
{
    return UINT64_MAX >> (64 - count) % 64;
}

#endif
