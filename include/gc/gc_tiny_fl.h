/* gc_tiny_fl.h - the shape of the free-list arrays that gc_inline.h allocates from.
 *
 * Entry i of an array heads a list of objects of i granules, linked through their first words.
 * Entry 0 serves empty requests with objects of one granule.
 */
#ifndef GC_TINY_FL_H
#define GC_TINY_FL_H

/* The unit of object sizes. */
#define GC_GRANULE_BYTES 16
#define GC_GRANULE_WORDS 2

/* The number of entries in an array. */
#ifndef GC_TINY_FREELISTS
#define GC_TINY_FREELISTS 25
#endif

/* Converts words to granules, rounding down. */
#define GC_WORDS_TO_GRANULES(words) ((words) / GC_GRANULE_WORDS)

/* The size of the objects in an entry. */
#define GC_RAW_BYTES_FROM_INDEX(index) (GC_GRANULE_BYTES * (index))

#endif
