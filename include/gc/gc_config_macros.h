/* gc_config_macros.h - the switches and attributes that the other headers build on.
 *
 * Define these before the first Gleaner header:
 *   GC_THREADS                 declare the thread calls and redirect pthread_create and its kin
 *   GC_NO_THREAD_REDIRECTS     declare them, but redirect nothing
 *   GC_DEBUG                   make GC_MALLOC and the other capitalized macros check for misuse
 *   GC_OOM_FUNC_RETURNS_ALIAS  the out-of-memory hook may return memory that is already in use
 * GC_BUILD is for the library's own sources.
 */
#ifndef GLEANER_CONFIG_MACROS_H
#define GLEANER_CONFIG_MACROS_H

/* Programs test this to learn that a collector's header was included. */
#define __GC

/* Any spelling of the request for threads implies the others. */
#if defined(GC_THREADS) || defined(GC_LINUX_THREADS) || defined(LINUX_THREADS) || defined(GC_BUILD)
#ifndef GC_THREADS
#define GC_THREADS
#endif
#ifndef GC_LINUX_THREADS
#define GC_LINUX_THREADS
#endif
#ifndef _REENTRANT
#define _REENTRANT 1
#endif
#undef GC_PTHREADS
#define GC_PTHREADS
#undef GC_HAVE_PTHREAD_EXIT
#define GC_HAVE_PTHREAD_EXIT
#else
#undef GC_PTHREADS
#endif

#if defined(USE_LD_WRAP) && !defined(GC_USE_LD_WRAP)
#define GC_USE_LD_WRAP
#endif

#include <stddef.h>

/* True if the compiler is, or claims to be, at least this version of GCC. */
#define GC_GNUC_PREREQ(major, minor)                                                               \
    (__GNUC__ > (major) || (__GNUC__ == (major) && __GNUC_MINOR__ >= (minor)))

/* Marks what the library exports. */
#ifndef GC_API
#define GC_API extern __attribute__((__visibility__("default")))
#endif

/* The calling conventions of entry points and callbacks; Linux has only one. */
#ifndef GC_CALL
#define GC_CALL
#endif
#ifndef GC_CALLBACK
#define GC_CALLBACK
#endif

#ifndef GC_ATTR_MALLOC
#ifdef GC_OOM_FUNC_RETURNS_ALIAS
#define GC_ATTR_MALLOC
#else
#define GC_ATTR_MALLOC __attribute__((__malloc__))
#endif
#endif

#ifndef GC_ATTR_ALLOC_SIZE
#define GC_ATTR_ALLOC_SIZE(position) __attribute__((__alloc_size__(position)))
#endif

#ifndef GC_ATTR_CALLOC_SIZE
#define GC_ATTR_CALLOC_SIZE(count, size) __attribute__((__alloc_size__(count, size)))
#endif

/* Marks an exported allocator, whose size is the argument at this position. */
#define GC_ALLOC_API(position) GC_API GC_ATTR_MALLOC GC_ATTR_ALLOC_SIZE(position)

#ifndef GC_ATTR_CONST
#define GC_ATTR_CONST __attribute__((__const__))
#endif

/* The library defines the deprecated names, and its checks for NULL must not be optimized away. */
#ifdef GC_BUILD
#define GC_ATTR_DEPRECATED
#define GC_ATTR_NONNULL(position)
#endif
#ifndef GC_ATTR_DEPRECATED
#define GC_ATTR_DEPRECATED __attribute__((__deprecated__))
#endif
#ifndef GC_ATTR_NONNULL
#define GC_ATTR_NONNULL(position) __attribute__((__nonnull__(position)))
#endif

#ifdef __cplusplus
#define GC_BEGIN_DECLS extern "C" {
#define GC_END_DECLS }
#ifndef GC_ATTR_EXPLICIT
#define GC_ATTR_EXPLICIT explicit
#endif
#ifndef GC_NOEXCEPT
#define GC_NOEXCEPT noexcept
#endif
#else
#define GC_BEGIN_DECLS
#define GC_END_DECLS
#endif

#endif
