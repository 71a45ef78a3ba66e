/* Machine code and registers, in terms that name no architecture. x86/ implements it. */
#pragma once

#include "target/binary.h"

/* A general-purpose register of any width is its index in struct pt_regs. */
#define REGISTER_NONE 0xff
#define REGISTER_OTHER 0xfe /* vector, segment and so on */

extern const uint8_t register_stack, register_result, register_pc;
/* The bit of the flags that an equal comparison sets. No insn's `writes` tells of the flags. */
extern const uint8_t register_flags, flag_equal_bit;
/* At a function's entry, counting from 0; REGISTER_NONE if it is passed on the stack. */
uint8_t register_argument(unsigned index);
/* Where the first argument that is passed on the stack lies at entry, above the stack pointer. */
extern const int stack_arguments_offset;
/* The registers that a call may change, as a mask. */
extern const uint32_t registers_call_clobbered;

extern const uint16_t code_elf_machine;
extern const char code_architecture[];

/* Empty functions to time probes on, by how the kernel runs their first instruction. */
enum {
    SPECIMEN_EMULATED,
    SPECIMEN_STEPPED,
    SPECIMEN_COUNT,
};
extern void (*const code_specimens[SPECIMEN_COUNT])(void);

enum insn_kind {
    INSN_OTHER,
    INSN_NOP,
    INSN_MOVE,    /* extending ones too */
    INSN_ADDRESS, /* dst = the address of src */
    INSN_EXCHANGE,
    INSN_ADD,
    INSN_SUBTRACT,
    INSN_AND,
    INSN_OR,
    INSN_XOR,
    INSN_SHIFT_LEFT,
    INSN_SHIFT_RIGHT,
    INSN_COMPARE,
    INSN_TEST,
    INSN_PUSH,
    INSN_POP,
    /* From here on control may leave. A direct target is `dst`, an immediate address. */
    INSN_CALL,
    INSN_JUMP,
    INSN_BRANCH_EQUAL,
    INSN_BRANCH_UNEQUAL,
    INSN_BRANCH,
    INSN_RETURN,
    INSN_TRAP,
};

enum argument_type {
    ARGUMENT_NONE,
    ARGUMENT_REGISTER,
    ARGUMENT_MEMORY,
    ARGUMENT_IMMEDIATE,
};

struct insn_argument {
    int64_t value; /* the immediate or displacement; the address itself if relative to the pc */
    uint8_t type;
    uint8_t size; /* in bytes */
    uint8_t reg;  /* the register or the base; REGISTER_NONE for an absolute address */
    uint8_t index;
    uint8_t scale;
    bool in_thread_storage;
};

struct insn {
    uint64_t address;
    struct insn_argument dst;
    struct insn_argument src;
    uint32_t writes; /* a mask of 1 << register */
    uint8_t kind;
    uint8_t length;
    bool stores;   /* it writes memory */
    bool emulated; /* the kernel emulates it under a probe, which is far cheaper than stepping */
};

/* An operand in assembly, as USDT notes spell it. Its size is left out. */
bool argument_parse(const char *text, struct insn_argument *argument);

/* Decodes one instruction. That it starts at `address` is for the caller to know. */
bool insn_decode(const struct binary *binary, uint64_t address, struct insn *insn);

struct function {
    struct address_range range;
    VECTOR(struct insn) insns;
};

/* Whether the instruction passes control to a fixed address, which is then dst.value. */
static inline bool insn_is_direct(const struct insn *insn)
{
    return insn->kind >= INSN_CALL && insn->kind <= INSN_BRANCH &&
           insn->dst.type == ARGUMENT_IMMEDIATE;
}

static inline bool insn_falls_through(const struct insn *insn)
{
    return insn->kind != INSN_JUMP && insn->kind != INSN_RETURN && insn->kind != INSN_TRAP;
}

/* Decodes the whole function that holds `address`, from its start. False if it cannot. */
bool function_decode(const struct binary *binary, uint64_t address, struct function *function);
/* nullptr if no instruction starts there. */
const struct insn *function_insn(const struct function *function, uint64_t address);
void function_free(struct function *function);

/*
 * The searches append the addresses of instructions, each proved by decoding its function.
 * They take about a millisecond per megabyte of code.
 */

/* Instructions of a kind that apply `immediate` to the memory at some register plus `offset`. */
void code_find_field_writes(const struct binary *binary, enum insn_kind kind, int32_t offset,
                            int32_t immediate, address_list *found);
/* Direct calls and far jumps to `address`, and accesses to it relative to the pc. */
void code_find_references(const struct binary *binary, uint64_t address, address_list *found);
