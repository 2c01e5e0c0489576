/* gc_typed.h - allocate objects in which only some words are scanned.
 *
 *     GC_word bitmap[GC_BITMAP_SIZE(struct node)] = {0};
 *     GC_set_bit(bitmap, GC_WORD_OFFSET(struct node, next));
 *     GC_descr layout = GC_make_descriptor(bitmap, GC_WORD_LEN(struct node));
 *     struct node *node = GC_MALLOC_EXPLICITLY_TYPED(sizeof *node, layout);
 */
#ifndef GC_TYPED_H
#define GC_TYPED_H

#include "gc.h"

GC_BEGIN_DECLS

/* A bit for each word of an object, lowest bit first, set if the word may be a pointer. */
typedef GC_word *GC_bitmap;

/* The number of bits in a word. */
#define GC_WORDSZ (sizeof(GC_word) * 8)

/* Read and set one bit of a bitmap. */
#define GC_BIT_MASK_(index) ((GC_word)1 << ((index) % GC_WORDSZ))
#define GC_get_bit(bitmap, index)                                                                  \
    ((GC_word)(((bitmap)[(index) / GC_WORDSZ] & GC_BIT_MASK_(index)) != 0))
#define GC_set_bit(bitmap, index) ((bitmap)[(index) / GC_WORDSZ] |= GC_BIT_MASK_(index))

/* In words: a field's position, a type's size, and the size of the type's bitmap. */
#define GC_WORD_OFFSET(type, field) (offsetof(type, field) / sizeof(GC_word))
#define GC_WORD_LEN(type) (sizeof(type) / sizeof(GC_word))
#define GC_BITMAP_SIZE(type) ((GC_WORD_LEN(type) + (GC_WORDSZ - 1)) / GC_WORDSZ)

/* A layout, in the form that the allocators take. */
typedef GC_word GC_descr;

/* Returns the layout given by the first bits of a bitmap; later words hold no pointers.  Layouts
 * are never freed, so make one for each type and not for each object. */
GC_API GC_descr GC_make_descriptor(const GC_word *bitmap, size_t bits);

/* Return a zeroed object, which must be large enough for its layout.  The two are the same.
 * GC_realloc makes it an ordinary object, scanned in full. */
GC_ALLOC_API(1) void *GC_malloc_explicitly_typed(size_t bytes, GC_descr layout);
GC_ALLOC_API(1) void *GC_malloc_explicitly_typed_ignore_off_page(size_t bytes, GC_descr layout);

/* Returns a zeroed array whose elements each have the layout and are a whole number of words. */
GC_API GC_ATTR_MALLOC void *GC_calloc_explicitly_typed(size_t count, size_t element_bytes,
                                                       GC_descr layout) GC_ATTR_CALLOC_SIZE(1, 2);

/* The same, except that under GC_DEBUG they make debug objects, which are scanned in full. */
#ifdef GC_DEBUG
#define GC_MALLOC_EXPLICITLY_TYPED(bytes, layout) ((void)(layout), GC_MALLOC(bytes))
#define GC_CALLOC_EXPLICITLY_TYPED(count, element_bytes, layout)                                   \
    GC_MALLOC_EXPLICITLY_TYPED(GC_array_bytes_(count, element_bytes), layout)
#else
#define GC_MALLOC_EXPLICITLY_TYPED(bytes, layout) GC_malloc_explicitly_typed(bytes, layout)
#define GC_CALLOC_EXPLICITLY_TYPED(count, element_bytes, layout)                                   \
    GC_calloc_explicitly_typed(count, element_bytes, layout)
#endif

GC_END_DECLS

#endif
