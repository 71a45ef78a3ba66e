#include "runtime/ruby/trace.h"

#include <string.h>

#define CONSTANTS_MAX (16 << 20)
#define STEPS_MAX 4096
#define CALLEE_STEPS_MAX 12
#define SEARCHED_MAX 48
/* The most padding and landing pads before a linkage table entry's jump. */
#define LINKAGE_STEPS_MAX 2

static void include_section(const struct binary *binary, const char *name,
                            struct address_range *hull)
{
    struct address_range range;

    if (!binary_section(binary, name, &range))
        return;
    if (!hull->end || range.start < hull->start)
        hull->start = range.start;
    if (range.end > hull->end)
        hull->end = range.end;
}

static uint64_t *word_at(const struct image *image, uint64_t address)
{
    return image->words && range_has(image->constants, address)
               ? &image->words[(address - image->constants.start) / sizeof(uint64_t)]
               : nullptr;
}

static void relocate(uint64_t slot, uint64_t target, void *image)
{
    uint64_t *word = word_at(image, slot);

    if (word)
        *word = target;
}

void image_open(struct image *image, const struct binary *binary)
{
    *image = (struct image){.binary = binary};
    include_section(binary, ".data", &image->variables);
    include_section(binary, ".bss", &image->variables);
    include_section(binary, ".got", &image->offset_tables);
    include_section(binary, ".got.plt", &image->offset_tables);
    image->constants = image->offset_tables;
    include_section(binary, ".data.rel.ro", &image->constants);

    size_t size = image->constants.end - image->constants.start;

    if (size > CONSTANTS_MAX)
        return;
    image->words = must(calloc(size / sizeof(uint64_t) + 1, sizeof(uint64_t)));

    /* A linker may put a gap between the segments that hold them. */
    for (size_t done = 0; done < size;) {
        size_t length;
        const void *bytes = binary_tail(binary, image->constants.start + done, &length);

        length = length < size - done ? length : size - done;
        if (bytes)
            memcpy((char *)image->words + done, bytes, length);
        done += bytes ? length : sizeof(uint64_t);
    }
    binary_each_pointer(binary, relocate, image);
}

void image_close(struct image *image)
{
    free(image->words);
}

uint64_t image_word(const struct image *image, uint64_t address)
{
    const uint64_t *word = word_at(image, address);

    return word ? *word : 0;
}

struct trace trace_from(const struct image *image, uint64_t address)
{
    struct trace trace = {.image = image, .insn.address = address};

    if (!binary_function(image->binary, address, &trace.function))
        trace.function = (struct address_range){};
    for (unsigned i = 0; register_argument(i) != REGISTER_NONE; i++)
        trace.registers[register_argument(i)] = operand_argument(i);
    return trace;
}

static struct operand address_of(const struct trace *trace, const struct insn_argument *argument)
{
    if (argument->type != ARGUMENT_MEMORY || argument->index != REGISTER_NONE ||
        argument->in_thread_storage || argument->reg == REGISTER_OTHER)
        return (struct operand){};
    if (argument->reg == REGISTER_NONE)
        return operand_global(argument->value);

    struct operand address = trace->registers[argument->reg];

    address.offset[address.loads] =
        (int64_t)((uint64_t)address.offset[address.loads] + argument->value);
    return address;
}

struct operand trace_value(const struct trace *trace, const struct insn_argument *argument)
{
    if (argument->type == ARGUMENT_IMMEDIATE)
        return operand_constant(argument->value);
    if (argument->type == ARGUMENT_REGISTER && argument->reg < TRACE_REGISTERS)
        return trace->registers[argument->reg];

    struct operand address = address_of(trace, argument);

    if (!address.base || address.loads == OPERAND_LOADS || argument->size > sizeof(uint64_t))
        return (struct operand){};
    if (range_has(trace->image->offset_tables, operand_fixed(address)))
        return operand_global(image_word(trace->image, operand_fixed(address)));
    /* Code that is not position independent names its variables by number. */
    if (address.base == OPERAND_CONSTANT)
        address.base = OPERAND_GLOBAL;
    return operand_load(address, 0, argument->size);
}

struct operand trace_argument(const struct trace *trace, unsigned index)
{
    return trace->registers[register_argument(index)];
}

uint64_t trace_variable(const struct trace *trace)
{
    const struct insn *insn = &trace->insn;
    uint64_t address = operand_fixed(
        address_of(trace, insn->dst.type == ARGUMENT_MEMORY ? &insn->dst : &insn->src));

    return insn->kind != INSN_ADDRESS && range_has(trace->image->variables, address) ? address : 0;
}

uint64_t trace_target(const struct trace *trace)
{
    if (trace->insn.kind != INSN_CALL && trace->insn.kind != INSN_JUMP)
        return 0;

    uint64_t target = operand_fixed(trace_value(trace, &trace->insn.dst));
    struct insn insn = {.address = target, .kind = INSN_NOP};

    for (int i = 0; i < LINKAGE_STEPS_MAX && insn.kind == INSN_NOP; i++) {
        if (!insn_decode(trace->image->binary, insn.address + insn.length, &insn))
            return 0;
    }
    if (insn.kind == INSN_JUMP && insn.dst.type == ARGUMENT_MEMORY && insn.dst.reg == REGISTER_NONE)
        return image_word(trace->image, insn.dst.value);
    return target;
}

static struct operand run_to_return(struct trace *trace)
{
    while (trace->steps < CALLEE_STEPS_MAX && trace_next(trace)) {
        if (trace->insn.kind == INSN_RETURN)
            return trace->registers[register_result];
        if (trace->insn.kind == INSN_JUMP || (trace->insn.kind == INSN_CALL && trace->is_callee))
            break;
    }
    return (struct operand){};
}

struct operand trace_result(const struct image *image, uint64_t function)
{
    struct trace trace = trace_from(image, function);

    return run_to_return(&trace);
}

/* Only a result that does not depend on the arguments is of use. */
static struct operand result_of_call(const struct trace *trace)
{
    struct trace callee = trace_from(trace->image, trace_target(trace));

    memset(callee.registers, 0, sizeof(callee.registers));
    callee.is_callee = true;
    return run_to_return(&callee);
}

static void execute(struct trace *trace)
{
    const struct insn *insn = &trace->insn;
    uint8_t reg = insn->dst.type == ARGUMENT_REGISTER ? insn->dst.reg : REGISTER_NONE;
    uint32_t lost = insn->writes;
    struct operand value = {};

    if (insn->kind == INSN_MOVE) {
        value = trace_value(trace, &insn->src);
    } else if (insn->kind == INSN_ADDRESS) {
        value = address_of(trace, &insn->src);
    } else if (insn->kind == INSN_CALL) {
        value = result_of_call(trace);
        reg = register_result;
        lost |= registers_call_clobbered;
    } else {
        reg = REGISTER_NONE;
    }
    for (; lost; lost &= lost - 1)
        trace->registers[__builtin_ctz(lost)] = (struct operand){};
    if (reg < TRACE_REGISTERS)
        trace->registers[reg] = value;
}

bool trace_next(struct trace *trace)
{
    uint64_t next = trace->insn.address + trace->insn.length;

    if (next >= trace->function.end || trace->steps++ == STEPS_MAX)
        return false;
    execute(trace);
    return insn_decode(trace->image->binary, next, &trace->insn);
}

uint64_t trace_search(const struct image *image, uint64_t root,
                      bool (*wanted)(const struct trace *trace, void *context), void *context)
{
    uint64_t queue[SEARCHED_MAX] = {root};
    size_t count = 1;

    for (size_t done = 0; done < count; done++) {
        trace_each(trace, image, queue[done]) {
            if (wanted(&trace, context))
                return trace.insn.address;

            uint64_t target = trace_target(&trace);
            bool is_new = target && !range_has(trace.function, target) && count < SEARCHED_MAX;

            for (size_t i = 0; is_new && i < count; i++)
                is_new = queue[i] != target;
            if (is_new)
                queue[count++] = target;
        }
    }
    return 0;
}

bool trace_uses_variable(const struct trace *trace, void *address)
{
    uint64_t variable = trace_variable(trace);

    return variable && variable == *(uint64_t *)address;
}
