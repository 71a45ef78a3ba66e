/* One x86-64 instruction, from Zydis's terms into those of code.h. */
#include "target/code.h"
#include "target/x86/registers.h"

static enum insn_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    static const uint8_t by_mnemonic[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
        [ZYDIS_MNEMONIC_NOP] = INSN_NOP,
        [ZYDIS_MNEMONIC_ENDBR64] = INSN_NOP,
        [ZYDIS_MNEMONIC_MOV] = INSN_MOVE,
        [ZYDIS_MNEMONIC_MOVZX] = INSN_MOVE,
        [ZYDIS_MNEMONIC_MOVSX] = INSN_MOVE,
        [ZYDIS_MNEMONIC_MOVSXD] = INSN_MOVE,
        [ZYDIS_MNEMONIC_LEA] = INSN_ADDRESS,
        [ZYDIS_MNEMONIC_XCHG] = INSN_EXCHANGE,
        [ZYDIS_MNEMONIC_CMPXCHG] = INSN_EXCHANGE,
        [ZYDIS_MNEMONIC_ADD] = INSN_ADD,
        [ZYDIS_MNEMONIC_SUB] = INSN_SUBTRACT,
        [ZYDIS_MNEMONIC_AND] = INSN_AND,
        [ZYDIS_MNEMONIC_OR] = INSN_OR,
        [ZYDIS_MNEMONIC_XOR] = INSN_XOR,
        [ZYDIS_MNEMONIC_SHL] = INSN_SHIFT_LEFT,
        [ZYDIS_MNEMONIC_SHR] = INSN_SHIFT_RIGHT,
        [ZYDIS_MNEMONIC_SAR] = INSN_SHIFT_RIGHT,
        [ZYDIS_MNEMONIC_CMP] = INSN_COMPARE,
        [ZYDIS_MNEMONIC_TEST] = INSN_TEST,
        [ZYDIS_MNEMONIC_PUSH] = INSN_PUSH,
        [ZYDIS_MNEMONIC_POP] = INSN_POP,
        [ZYDIS_MNEMONIC_CALL] = INSN_CALL,
        [ZYDIS_MNEMONIC_JMP] = INSN_JUMP,
        [ZYDIS_MNEMONIC_JZ] = INSN_BRANCH_EQUAL,
        [ZYDIS_MNEMONIC_JNZ] = INSN_BRANCH_UNEQUAL,
        [ZYDIS_MNEMONIC_RET] = INSN_RETURN,
        [ZYDIS_MNEMONIC_UD2] = INSN_TRAP,
        [ZYDIS_MNEMONIC_HLT] = INSN_TRAP,
        [ZYDIS_MNEMONIC_INT3] = INSN_TRAP,
        [ZYDIS_MNEMONIC_SYSCALL] = INSN_TRAP,
    };
    enum insn_kind kind = by_mnemonic[decoded->mnemonic];

    return kind == INSN_OTHER && decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? INSN_BRANCH
                                                                                  : kind;
}

static struct insn_argument argument_of(const ZydisDecodedOperand *operand, uint64_t next)
{
    struct insn_argument argument = {
        .size = operand->size / 8, .reg = REGISTER_NONE, .index = REGISTER_NONE};

    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        argument.type = ARGUMENT_REGISTER;
        argument.reg = register_is_high_byte(operand->reg.value)
                           ? REGISTER_OTHER
                           : register_index(operand->reg.value);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        argument.type = ARGUMENT_IMMEDIATE;
        argument.value = (int64_t)(operand->imm.value.u + (operand->imm.is_relative ? next : 0));
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        bool relative = operand->mem.base == ZYDIS_REGISTER_RIP;

        argument.type = ARGUMENT_MEMORY;
        argument.value = (int64_t)(operand->mem.disp.value + (relative ? next : 0));
        argument.reg = relative ? REGISTER_NONE : register_index(operand->mem.base);
        argument.index = register_index(operand->mem.index);
        argument.scale = operand->mem.scale;
        argument.in_thread_storage =
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
    }
    return argument;
}

/*
 * What branch_setup_xol_ops() and push_setup_xol_ops() in the kernel accept. Longer nops are left
 * out: older kernels step them, and newer ones turn some into calls to a page added to the target.
 */
static bool is_emulated(const ZydisDecodedInstruction *decoded, const struct insn *insn)
{
    bool only_rex =
        decoded->raw.prefix_count == (decoded->attributes & ZYDIS_ATTRIB_HAS_REX ? 1 : 0);

    if (insn->kind == INSN_NOP)
        return insn->length == 1;
    if (insn->kind == INSN_PUSH)
        return insn->dst.type == ARGUMENT_REGISTER && insn->dst.reg != REGISTER_OTHER && only_rex &&
               !(decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && !decoded->raw.rex.W;

    /* Of the conditional branches, only those on flags: not loop and jrcxz. */
    bool on_flags = decoded->cpu_flags && decoded->cpu_flags->tested &&
                    decoded->mnemonic != ZYDIS_MNEMONIC_LOOPE &&
                    decoded->mnemonic != ZYDIS_MNEMONIC_LOOPNE;

    return insn_is_direct(insn) && !decoded->raw.prefix_count &&
           (insn->kind != INSN_BRANCH || on_flags);
}

bool insn_decode(const struct binary *binary, uint64_t address, struct insn *insn)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecodedInstruction decoded;
    ZydisDecoder decoder;
    size_t size;
    const void *bytes = binary_tail(binary, address, &size);

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!bytes || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)))
        return false;

    *insn = (struct insn){.address = address, .kind = kind_of(&decoded), .length = decoded.length};
    if (decoded.operand_count_visible > 0)
        insn->dst = argument_of(&operands[0], address + decoded.length);
    if (decoded.operand_count_visible > 1)
        insn->src = argument_of(&operands[1], address + decoded.length);
    for (int i = 0; i < decoded.operand_count; i++) {
        if (!(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            insn->stores = true;

        uint8_t reg = operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER
                          ? register_index(operands[i].reg.value)
                          : REGISTER_NONE;

        if (reg < REGISTER_OTHER)
            insn->writes |= 1U << reg;
    }
    insn->emulated = is_emulated(&decoded, insn);
    return true;
}
