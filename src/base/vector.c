#include "src/base/vector.h"

#include "src/base/meta.h"

bool vector_grow(struct vector *vector, size_t bytes)
{
    size_t capacity = max_size(max_size(bytes, 2 * vector->capacity_bytes), 256);
    void *items = meta_resize(vector->items, vector->capacity_bytes, capacity);
    if (items == NULL)
        return false;
    vector->items = items;
    vector->capacity_bytes = capacity;
    return true;
}

void vector_release(struct vector *vector)
{
    meta_free(vector->items, vector->capacity_bytes);
    *vector = (struct vector){0};
}
