/* The interpreter's loop, vm_exec_core(), and what its code tells of opcodes and frames. */
#include <string.h>

#include "runtime/ruby/ruby.h"

/* The loop is some 20 kB of code, several times anything else on the way to it. */
#define INTERPRETER_SIZE_MIN 8192
#define OPCODES_MIN 128
#define CALLEES_MAX 32
/* Frame, pc, then the handler that the pc points at. */
#define DISPATCH_LOADS 3

static uint64_t large_callee(const struct image *image, uint64_t caller)
{
    trace_each(trace, image, caller) {
        uint64_t target = trace_target(&trace);
        struct address_range range;

        if (binary_function(image->binary, target, &range) && range.start == target &&
            range.end - range.start >= INTERPRETER_SIZE_MIN)
            return target;
    }
    return 0;
}

/* rb_iseq_eval() pushes a frame and ends with vm_exec(), which calls the loop. */
static uint64_t find_loop(struct study *study)
{
    uint64_t callees[CALLEES_MAX];
    size_t count = 0;

    trace_each(trace, &study->image, study->symbol[SYMBOL_ISEQ_EVAL]) {
        uint64_t target = trace_target(&trace);

        if (target && !range_has(trace.function, target) && count < CALLEES_MAX)
            callees[count++] = target;
    }
    while (count--) {
        uint64_t loop = large_callee(&study->image, callees[count]);

        study->vm_exec = callees[count];
        if (loop)
            return loop;
    }
    return 0;
}

/* The names lie one after another, and a table of 16-bit offsets says where each starts. */
static void read_opcode_names(const struct study *study, struct interpreter_layout *interpreter)
{
    const struct binary *binary = study->plan->binary;
    size_t expected = 0;

    for (size_t i = 0; i < OPCODES_MAX; i++) {
        uint16_t offset;
        const void *bytes = binary_bytes(
            binary, study->symbol[SYMBOL_OPCODE_NAME_OFFSETS] + i * sizeof(offset), sizeof(offset));
        const char *name = binary_string(binary, study->symbol[SYMBOL_OPCODE_NAMES] + expected);

        if (!bytes || !name)
            break;
        memcpy(&offset, bytes, sizeof(offset));
        if (offset != expected)
            break;
        interpreter->opcode[interpreter->opcode_count++] = name;
        expected += strlen(name) + 1;
    }
}

/* The table has a handler for each opcode; all but a few moved out of line are in the loop. */
static bool read_handlers(const struct study *study, uint64_t table,
                          struct interpreter_layout *interpreter)
{
    size_t inside = 0;

    for (size_t i = 0; i < interpreter->opcode_count; i++) {
        interpreter->handler[i] = image_word(&study->image, table + i * sizeof(uint64_t));
        inside += range_has(study->interpreter.range, interpreter->handler[i]);
    }
    return range_has(study->interpreter.range, interpreter->handler[0]) &&
           inside > interpreter->opcode_count / 10 * 9;
}

static bool find_handlers(const struct study *study, struct interpreter_layout *interpreter)
{
    vector_each(insn, &study->interpreter.insns) {
        bool takes_address = insn->kind == INSN_ADDRESS
                                 ? insn->src.reg == REGISTER_NONE
                                 : insn->kind == INSN_MOVE && insn->src.type == ARGUMENT_IMMEDIATE;

        if (takes_address && range_has(study->image.constants, insn->src.value) &&
            read_handlers(study, insn->src.value, interpreter))
            return true;
    }
    return false;
}

/* The loop starts by jumping to the handler at its execution context's pc. */
static bool find_frame_fields(const struct study *study, struct interpreter_layout *interpreter)
{
    trace_each(trace, &study->image, study->interpreter.range.start) {
        if (trace.insn.kind != INSN_JUMP || insn_is_direct(&trace.insn))
            continue;

        struct operand handler = trace_value(&trace, &trace.insn.dst);

        interpreter->frame = (int32_t)handler.offset[0];
        interpreter->pc = (int32_t)handler.offset[1];
        return handler.base == OPERAND_REGISTER && handler.reg == register_argument(0) &&
               handler.loads == DISPATCH_LOADS;
    }
    return false;
}

static bool stores_to_variable(const struct insn *insn)
{
    return insn->stores && insn->kind != INSN_CALL && insn->dst.type == ARGUMENT_MEMORY &&
           insn->dst.reg == REGISTER_NONE && insn->dst.size == sizeof(uint64_t);
}

/* A build that counts instructions has nearly every handler add to the same variable. */
static uint64_t find_insns_count(const struct study *study, size_t opcode_count)
{
    int64_t leader = 0;
    size_t lead = 0;

    vector_each(insn, &study->interpreter.insns) {
        if (!stores_to_variable(insn))
            continue;
        if (!lead)
            leader = insn->dst.value;
        lead += insn->dst.value == leader ? 1 : -1;
    }
    /* Half of the opcodes are tracing twins, which share the other half's handlers. */
    return lead > opcode_count / 4 ? leader : 0;
}

void interpreter_plan(struct study *study)
{
    struct interpreter_layout *interpreter = &study->layout->interpreter;

    read_opcode_names(study, interpreter);
    if (interpreter->opcode_count < OPCODES_MIN ||
        !function_decode(study->plan->binary, find_loop(study), &study->interpreter) ||
        !find_handlers(study, interpreter) || !find_frame_fields(study, interpreter))
        return;
    interpreter->code = study->interpreter.range;
    interpreter->insns_count = find_insns_count(study, interpreter->opcode_count);
}

struct operand interpreter_frame(const struct ruby_layout *layout, struct operand context)
{
    return operand_load(context, layout->interpreter.frame, sizeof(uint64_t));
}

const char *interpreter_opcode(const struct interpreter_layout *interpreter, uint64_t handler)
{
    for (size_t i = 0; i < interpreter->opcode_count; i++) {
        if (interpreter->handler[i] == handler)
            return interpreter->opcode[i];
    }
    return nullptr;
}
