#include "probe/slide.h"

#include "probe/operand.h"

/* Far enough for any prologue, and too near to move a span's edge by a measurable time. */
#define SLIDE_MAX 32
/* The most out-of-line parts of one function that are looked into. */
#define FRAGMENTS_MAX 16

static bool is_stack_slot(const struct insn_argument *argument)
{
    return argument->type == ARGUMENT_MEMORY && argument->reg == register_stack;
}

/* The register that holds a whole copy of `reg` just before `insn`, made since `first`. */
static uint8_t copy_of(uint8_t reg, const struct insn *first, const struct insn *insn)
{
    uint32_t changed = insn->writes;

    for (const struct insn *earlier = insn; earlier-- > first && !(earlier->writes >> reg & 1);) {
        if (earlier->kind == INSN_MOVE && earlier->src.type == ARGUMENT_REGISTER &&
            earlier->src.reg == reg && earlier->src.size == 8 &&
            earlier->dst.type == ARGUMENT_REGISTER && earlier->dst.reg < REGISTER_OTHER &&
            !(changed >> earlier->dst.reg & 1))
            return earlier->dst.reg;
        changed |= earlier->writes;
    }
    return REGISTER_NONE;
}

/* Rewrites an operand so that it has the same value after `insn` as it had before. */
static bool carry_over(struct operand *operand, const struct insn *first, const struct insn *insn)
{
    bool from_stack = operand->base == OPERAND_REGISTER && operand->reg == register_stack;

    /* A store to the frame cannot change what a pointer from elsewhere leads to; any other may. */
    if (operand->loads && insn->stores && (from_stack || !is_stack_slot(&insn->dst)))
        return false;
    if (operand->base != OPERAND_REGISTER)
        return true;
    if (operand->reg == register_pc) {
        operand->offset[0] -= insn->length;
        return true;
    }
    if (!(insn->writes >> operand->reg & 1))
        return true;

    if ((insn->kind == INSN_ADD || insn->kind == INSN_SUBTRACT) &&
        insn->dst.type == ARGUMENT_REGISTER && insn->dst.size == 8 &&
        insn->src.type == ARGUMENT_IMMEDIATE) {
        operand->offset[0] += insn->kind == INSN_ADD ? -insn->src.value : insn->src.value;
        return true;
    }
    operand->reg = copy_of(operand->reg, first, insn);
    return operand->reg != REGISTER_NONE;
}

/* A jump through one fixed slot is a tail call, which never leads back in as a switch does. */
static bool is_jump(const struct insn *insn)
{
    bool through_slot = insn->dst.type == ARGUMENT_MEMORY && insn->dst.reg == REGISTER_NONE &&
                        insn->dst.index == REGISTER_NONE;

    return insn->kind >= INSN_JUMP && insn->kind <= INSN_BRANCH && !through_slot;
}

static bool jumps_into(const struct function *function, uint64_t after, uint64_t last)
{
    vector_each(insn, &function->insns) {
        if (insn_is_direct(insn) && (uint64_t)insn->dst.value > after &&
            (uint64_t)insn->dst.value <= last)
            return true;
    }
    return false;
}

/* Whether the parts that a compiler moved out of the function, such as name.cold, jump back in. */
static bool fragments_jump_into(const struct binary *binary, const struct function *function,
                                uint64_t after, uint64_t last)
{
    struct address_range seen = {};
    int fragments = 0;

    vector_each(insn, &function->insns) {
        uint64_t target = insn->dst.value;
        struct function fragment;

        if (!is_jump(insn) || (target >= function->range.start && target < function->range.end) ||
            (target >= seen.start && target < seen.end))
            continue;
        if (++fragments > FRAGMENTS_MAX || !function_decode(binary, target, &fragment))
            return true;

        bool jumps = jumps_into(&fragment, after, last);

        seen = fragment.range;
        function_free(&fragment);
        if (jumps)
            return true;
    }
    return false;
}

static bool has_other_entry(const struct binary *binary, const struct function *function,
                            const struct insn *from, const struct insn *to)
{
    if (jumps_into(function, from->address, to->address))
        return true;
    /* Neither a switch's cases nor a function's cold parts lead into its first basic block. */
    if (from == function->insns.items)
        return false;
    vector_each(insn, &function->insns) {
        if (is_jump(insn) && !insn_is_direct(insn))
            return true;
    }
    return fragments_jump_into(binary, function, from->address, to->address);
}

const struct insn *slide(const struct binary *binary, const struct function *function,
                         const struct insn *wanted, struct site *site)
{
    const struct insn *last = &function->insns.items[function->insns.count - 1];
    const struct insn *insn = wanted;
    struct site moved = *site;

    for (; !insn->emulated; insn++) {
        if (insn == last || insn->kind >= INSN_CALL || insn - wanted == SLIDE_MAX)
            return wanted;
        for (int i = 0; i < SITE_OPERANDS; i++) {
            if (!carry_over(site_operand(&moved, i), wanted, insn))
                return wanted;
        }
    }
    if (insn == wanted || has_other_entry(binary, function, wanted, insn))
        return wanted;
    *site = moved;
    return insn;
}
