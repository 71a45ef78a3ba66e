/* Vectors that are kept in order. */
#pragma once

#include <string.h>

#include "base/alloc.h"

/* The index of the first item that is not below `key`, by compare(key, item). */
static inline size_t sorted_position(const void *items, size_t count, size_t size, const void *key,
                                     int (*compare)(const void *key, const void *item))
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (compare(key, (const char *)items + middle * size) > 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

#define sorted_find(v, key, compare) \
    sorted_position((v)->items, (v)->count, vector_item_size(v), key, compare)

/* Opens a hole at `index`, for the caller to fill, and returns its address. */
#define sorted_insert(v, index)                                 \
    ((void)vector_push(v),                                      \
     memmove(&(v)->items[(index) + 1], &(v)->items[index],      \
             ((v)->count - 1 - (index)) * vector_item_size(v)), \
     &(v)->items[index])

#define sorted_remove(v, index)                           \
    memmove(&(v)->items[index], &(v)->items[(index) + 1], \
            (--(v)->count - (index)) * vector_item_size(v))
