/* vector.h - a growing array in metadata, empty when zeroed.
 *
 * Job:       append in amortized constant time.
 * Invariant: a failure to grow leaves the items as they were.
 * Locking:   that of the vector's owner; see meta.h too.
 */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include "platform/compiler.h"

struct vector {
    void *items;
    size_t count;
    size_t capacity_bytes;
};

#define VECTOR_ITEMS(vector, type) ((type *)(vector)->items)

/* Items may be appended meanwhile only if the vector has the room already. */
#define VECTOR_FOR_EACH(vector, type, item)                                                        \
    for (__typeof__(type) *(item) = (vector)->items;                                               \
         (item) != NULL && (item) < VECTOR_ITEMS(vector, type) + (vector)->count; (item)++)

/* Evaluates to whether there was room. */
#define VECTOR_APPEND(vector, type, ...)                                                           \
    (vector_reserve(vector, ((vector)->count + 1) * sizeof(type)) &&                               \
     (VECTOR_ITEMS(vector, type)[(vector)->count++] = (type){__VA_ARGS__}, true))

bool vector_grow(struct vector *vector, size_t bytes);
/* Empties the vector and frees its memory. */
void vector_release(struct vector *vector);

static inline bool vector_reserve(struct vector *vector, size_t bytes)
{
    return likely(bytes <= vector->capacity_bytes) || vector_grow(vector, bytes);
}

#endif
