/* leak_detector.h - turn a program's malloc calls into debug allocations, to find its leaks.
 *
 * Include this first in every source file, as with -include gc/leak_detector.h, and turn on
 * leak-finding mode with GC_set_find_leak(1) or the environment variable GC_FIND_LEAK.
 */
#ifndef GC_LEAK_DETECTOR_H
#define GC_LEAK_DETECTOR_H

#ifndef GC_DEBUG
#define GC_DEBUG
#endif

#include "gc.h"

/* The system's declarations must be read before the macros below rewrite them. */
#ifndef GC_DONT_INCLUDE_STDLIB
#include <stdlib.h>
#include <string.h>
#endif

#undef malloc
#undef calloc
#undef realloc
#undef free
#undef strdup
#undef strndup
#undef memalign
#undef posix_memalign

#define malloc(bytes) GC_MALLOC(bytes)
#define calloc(count, size) GC_MALLOC(GC_array_bytes_(count, size))
#define realloc(object, bytes) GC_REALLOC(object, bytes)
#define free(object) GC_FREE(object)
#define strdup(string) GC_STRDUP(string)
#define strndup(string, limit) GC_STRNDUP(string, limit)
#define memalign(alignment, bytes) GC_memalign(alignment, bytes)
#define posix_memalign(result, alignment, bytes) GC_posix_memalign(result, alignment, bytes)

/* Reports the leaks so far.  Leak-finding mode also does so at exit. */
#ifndef CHECK_LEAKS
#define CHECK_LEAKS() GC_gcollect()
#endif

#endif
