#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

int fail(struct error *error, int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(error->text, sizeof(error->text), format, args);
    va_end(args);
    return -code;
}

void say(const char *format, ...)
{
    char line[1024];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    fprintf(stderr, "jitstat: %s\n", text_clean(line));
}
