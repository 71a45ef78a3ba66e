#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

void cleanup_free(void *pointer)
{
    free(*(void **)pointer);
}

void cleanup_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

void *must(void *pointer)
{
    if (!pointer) {
        say("out of memory");
        _exit(1);
    }
    return pointer;
}

char *alloc_format(const char *format, ...)
{
    char *text;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return must(length < 0 ? nullptr : text);
}

void *vector_grow(void *items, size_t count, size_t *capacity, size_t size)
{
    if (count == *capacity) {
        *capacity += *capacity / 2 + 4;
        items = must(reallocarray(items, *capacity, size));
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
