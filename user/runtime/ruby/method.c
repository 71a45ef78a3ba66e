/* The name and place of a method, from its instruction sequence. */
#include <stdio.h>
#include <string.h>

#include "runtime/ruby/ruby.h"

/* A frame starts with its pc, its stack pointer and its sequence. A wrong one yields no strings. */
#define FRAME_ISEQ 16
/* The body, then a field of it. */
#define FIELD_LOADS 2

/* Strings and arrays as Ruby's public headers lay them out since 3.2. */
#define TYPE_MASK 0x1f
#define TYPE_STRING 0x05
#define TYPE_ARRAY 0x07
#define STRING_NOT_EMBEDDED (1 << 13)
#define ARRAY_EMBEDDED (1 << 13)
#define STRING_LENGTH 16
#define STRING_CONTENTS 24
#define ARRAY_EMBEDDED_ITEMS 16
#define ARRAY_ITEMS 32

#define LABEL_SIZE 64
#define PATH_SIZE 80

/* An accessor's first load from the body is the field that it is about. */
static bool find_field(const struct study *study, enum ruby_symbol accessor, int32_t *field)
{
    trace_each(trace, &study->image, study->symbol[accessor]) {
        struct operand value = trace_value(&trace, &trace.insn.src);

        if (value.base == OPERAND_REGISTER && value.loads == FIELD_LOADS) {
            study->layout->method.body = (int32_t)value.offset[0];
            *field = (int32_t)value.offset[1];
            return true;
        }
    }
    return false;
}

void method_plan(struct study *study)
{
    struct method_layout *method = &study->layout->method;

    method->is_known = find_field(study, SYMBOL_ISEQ_LABEL, &method->label) &&
                       find_field(study, SYMBOL_ISEQ_PATH, &method->path) &&
                       find_field(study, SYMBOL_ISEQ_LINE, &method->line);
}

struct operand method_of_iseq(const struct ruby_layout *layout, struct operand iseq)
{
    if (!layout->method.is_known)
        return (struct operand){};
    return operand_load(iseq, layout->method.body, sizeof(uint64_t));
}

struct operand method_running_in(const struct ruby_layout *layout, struct operand context)
{
    struct operand frame = interpreter_frame(layout, context);

    if (!layout->interpreter.code.end)
        return (struct operand){};
    return method_of_iseq(layout, operand_load(frame, FRAME_ISEQ, sizeof(uint64_t)));
}

/* Keeps the end of a string that is too long, which for a path is the part that matters. */
static bool read_string(struct memory *memory, uint64_t string, char *text, size_t size)
{
    uint64_t contents = string + STRING_CONTENTS;
    uint64_t flags;
    uint64_t length;

    if (!memory_u64(memory, string, &flags) || (flags & TYPE_MASK) != TYPE_STRING ||
        !memory_u64(memory, string + STRING_LENGTH, &length) ||
        ((flags & STRING_NOT_EMBEDDED) && !memory_u64(memory, contents, &contents)))
        return false;

    size_t kept = length < size ? length : size - 1;

    if (!memory_read(memory, contents + (length - kept), text, kept))
        return false;
    text[kept] = '\0';
    if (kept < length)
        memset(text, '.', strlen("..."));
    return true;
}

/* Where the path as given is not the real one, the field is an array of the two. */
static bool read_path(struct memory *memory, uint64_t path, char *text, size_t size)
{
    uint64_t items = path + ARRAY_EMBEDDED_ITEMS;
    uint64_t flags;

    if (!memory_u64(memory, path, &flags))
        return false;
    if ((flags & TYPE_MASK) == TYPE_ARRAY &&
        ((!(flags & ARRAY_EMBEDDED) && !memory_u64(memory, path + ARRAY_ITEMS, &items)) ||
         !memory_u64(memory, items, &path)))
        return false;
    return read_string(memory, path, text, size);
}

bool method_name(const struct instance *instance, uint64_t body, char name[METHOD_NAME_SIZE])
{
    const struct method_layout *method = &((const struct ruby_layout *)instance->layout)->method;
    struct memory *memory = instance->memory;
    char label[LABEL_SIZE];
    char path[PATH_SIZE];
    uint64_t object;
    uint32_t line;

    if (!body || body == OPERAND_FAULT || !memory_u64(memory, body + method->label, &object) ||
        !read_string(memory, object, label, sizeof(label)) ||
        !memory_u64(memory, body + method->path, &object) ||
        !read_path(memory, object, path, sizeof(path)) ||
        !memory_u32(memory, body + method->line, &line))
        return false;
    snprintf(name, METHOD_NAME_SIZE, "%s %s:%d", label, path, (int)line);
    return true;
}
