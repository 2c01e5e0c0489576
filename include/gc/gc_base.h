/* gc_base.h - the types and result codes that every topic shares.  Part of gc.h. */
#ifndef GLEANER_BASE_H
#define GLEANER_BASE_H

#include "gc_config_macros.h"

GC_BEGIN_DECLS

/* Integers as wide as a pointer. */
typedef unsigned long GC_word;
typedef long GC_signed_word;

/* An old name for an untyped pointer. */
typedef void *GC_PTR;

/* A function that the collector calls on the program's behalf, passing its result back. */
typedef void *(*GC_fn_type)(void *data);

/* Results of the calls that register something. */
#define GC_SUCCESS 0
#define GC_DUPLICATE 1
#define GC_NO_MEMORY 2
#define GC_NO_THREADS 2
#define GC_UNIMPLEMENTED 3
#define GC_NOT_FOUND 4

/* Not for programs: select the plain or the debug variant of a call. */
#ifdef GC_DEBUG
#define GC_VARIANT_(name) GC_debug_##name
#define GC_ALLOCATE_(name, a) GC_debug_##name(a, GC_EXTRAS)
#define GC_ALLOCATE2_(name, a, b) GC_debug_##name(a, b, GC_EXTRAS)
#else
#define GC_VARIANT_(name) GC_##name
#define GC_ALLOCATE_(name, a) GC_##name(a)
#define GC_ALLOCATE2_(name, a, b) GC_##name(a, b)
#endif

/* Not for programs: count * size, or on overflow a size that no allocation can satisfy. */
static __inline__ size_t GC_array_bytes_(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? (size_t)__PTRDIFF_MAX__ : bytes;
}

GC_END_DECLS

#endif
