/*
 * Learns offsets from V8's own code, so that no table of versions is needed. A walk through a
 * function follows its first argument from register to register, and notes the fields it reaches.
 */
#include <stdckdint.h>

#include "runtime/node/v8.h"

#define REGISTERS 32

/* What is known on the way to one instruction. */
struct path {
    const struct insn *insn;
    uint32_t pointers; /* the registers that point into the object, as a mask */
    int32_t offset[REGISTERS];
    enum v8_function result_of; /* whose result the result register still holds */
};

/* False unless the register points into the object. */
static bool offset_in(const struct path *path, uint8_t reg, int64_t displacement, int32_t *offset)
{
    return reg < REGISTERS && path->pointers >> reg & 1 &&
           !ckd_add(offset, path->offset[reg], displacement);
}

static bool offset_of(const struct path *path, const struct insn_argument *memory, int32_t *offset)
{
    return memory->type == ARGUMENT_MEMORY && memory->index == REGISTER_NONE &&
           offset_in(path, memory->reg, memory->value, offset);
}

static void note_use(const struct v8 *v8, const struct path *path, field_uses *uses)
{
    const struct insn *insn = path->insn;
    bool of_result = insn->src.type == ARGUMENT_REGISTER && insn->src.reg == register_result;
    int32_t offset;

    /* A constant tells nothing of its field, which may be padding. */
    if (insn->kind == INSN_MOVE && insn->src.type != ARGUMENT_IMMEDIATE &&
        offset_of(path, &insn->dst, &offset))
        *vector_push(uses) =
            (struct field_use){offset, insn->dst.size, of_result ? path->result_of : V8_OTHER};
    else if (insn->kind == INSN_CALL && offset_in(path, register_argument(0), 0, &offset))
        *vector_push(uses) = (struct field_use){offset, 0, v8_callee(v8, insn)};
}

/* Whether the instruction leaves a pointer into the object in its destination register. */
static bool makes_pointer(const struct path *path, int32_t *offset)
{
    const struct insn *insn = path->insn;

    if (insn->dst.type != ARGUMENT_REGISTER || insn->dst.reg >= REGISTERS ||
        insn->dst.size != sizeof(void *))
        return false;
    if (insn->kind == INSN_ADDRESS)
        return offset_of(path, &insn->src, offset);
    if (insn->kind == INSN_MOVE && insn->src.type == ARGUMENT_REGISTER)
        return insn->src.size == sizeof(void *) && offset_in(path, insn->src.reg, 0, offset);
    return insn->kind == INSN_ADD && insn->src.type == ARGUMENT_IMMEDIATE &&
           offset_in(path, insn->dst.reg, insn->src.value, offset);
}

static void execute(const struct v8 *v8, struct path *path)
{
    const struct insn *insn = path->insn;
    int32_t offset;
    bool is_pointer = makes_pointer(path, &offset);

    path->pointers &= ~(insn->writes | (insn->kind == INSN_CALL ? registers_call_clobbered : 0));
    if (is_pointer) {
        path->pointers |= 1U << insn->dst.reg;
        path->offset[insn->dst.reg] = offset;
    }
    if (insn->kind == INSN_CALL || insn->writes >> register_result & 1)
        path->result_of = v8_callee(v8, insn);
}

void v8_field_uses(const struct v8 *v8, enum v8_function function, field_uses *uses)
{
    struct function code;

    if (!function_decode(v8->binary, v8->address[function], &code))
        return;

    const struct insn *first = code.insns.items;
    auto_free bool *seen = must(calloc(code.insns.count, sizeof(bool)));
    VECTOR(struct path) paths = {};

    *vector_push(&paths) = (struct path){first, 1U << register_argument(0), .result_of = V8_OTHER};
    while (paths.count) {
        struct path path = paths.items[--paths.count];

        for (; path.insn < first + code.insns.count && !seen[path.insn - first]; path.insn++) {
            struct path branch;

            seen[path.insn - first] = true;
            note_use(v8, &path, uses);
            execute(v8, &path);
            if (insn_is_direct(path.insn) && path.insn->kind != INSN_CALL) {
                branch = path;
                branch.insn = function_insn(&code, path.insn->dst.value);
                if (branch.insn)
                    *vector_push(&paths) = branch;
            }
            if (!insn_falls_through(path.insn))
                break;
        }
    }
    vector_free(&paths);
    function_free(&code);
}
