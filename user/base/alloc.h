/* Allocation that ends the program when memory runs out, and growable arrays. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Marks a heap pointer or a descriptor to be released when it goes out of scope. */
#define auto_free __attribute__((cleanup(cleanup_free)))
#define auto_close __attribute__((cleanup(cleanup_close)))

void cleanup_free(void *pointer);
void cleanup_close(const int *fd);

/* Returns `pointer`, unless it is nullptr because an allocation failed. */
void *must(void *pointer) __attribute__((returns_nonnull));
#define alloc_new(type) ((type *)must(calloc(1, sizeof(type))))
char *alloc_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A zeroed vector is empty. Pushing may move the items. */
#define VECTOR(type)                                          \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }
#define vector_item_size(v) sizeof(typeof(*(v)->items))
/* Appends a zeroed item and returns its address. */
#define vector_push(v)                                                                      \
    ((v)->items = vector_grow((v)->items, (v)->count, &(v)->capacity, vector_item_size(v)), \
     &(v)->items[(v)->count++])
/* Fills the hole with the last item. */
#define vector_remove(v, item) (*(item) = (v)->items[--(v)->count])
#define vector_free(v) (free((v)->items), (v)->items = nullptr, (v)->count = (v)->capacity = 0)
#define vector_each(item, v)                                                                   \
    for (typeof (&*(v)->items)(item) = (v)->items; (item) && (item) < (v)->items + (v)->count; \
         (item)++)

void *vector_grow(void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));
