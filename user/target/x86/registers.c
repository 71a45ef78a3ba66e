/* The registers and the calling convention of x86-64. */
#include "target/x86/registers.h"

#include <asm/processor-flags.h>
#include <asm/ptrace.h>
#include <elf.h>
#include <stddef.h>
#include <string.h>

#include "target/code.h"

#define INDEX(name) (offsetof(struct pt_regs, name) / sizeof(unsigned long))
#define BIT(name) (1U << INDEX(name))

const uint16_t code_elf_machine = EM_X86_64;
const char code_architecture[] = "x86-64";

const uint8_t register_stack = INDEX(rsp);
const uint8_t register_result = INDEX(rax);
const uint8_t register_pc = INDEX(rip);
const uint8_t register_flags = INDEX(eflags);
const uint8_t flag_equal_bit = X86_EFLAGS_ZF_BIT;
const int stack_arguments_offset = 8;
const uint32_t registers_call_clobbered =
    BIT(rax) | BIT(rcx) | BIT(rdx) | BIT(rsi) | BIT(rdi) | BIT(r8) | BIT(r9) | BIT(r10) | BIT(r11);

uint8_t register_argument(unsigned index)
{
    static const uint8_t order[] = {INDEX(rdi), INDEX(rsi), INDEX(rdx),
                                    INDEX(rcx), INDEX(r8),  INDEX(r9)};

    return index < ARRAY_SIZE(order) ? order[index] : REGISTER_NONE;
}

uint8_t register_index(ZydisRegister reg)
{
    static const uint8_t by_number[] = {
        INDEX(rax), INDEX(rcx), INDEX(rdx), INDEX(rbx), INDEX(rsp), INDEX(rbp),
        INDEX(rsi), INDEX(rdi), INDEX(r8),  INDEX(r9),  INDEX(r10), INDEX(r11),
        INDEX(r12), INDEX(r13), INDEX(r14), INDEX(r15),
    };

    if (reg == ZYDIS_REGISTER_NONE)
        return REGISTER_NONE;

    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return REGISTER_OTHER;
    return by_number[whole - ZYDIS_REGISTER_RAX];
}

static uint8_t register_named(const char *name, size_t length)
{
    for (ZydisRegister reg = ZYDIS_REGISTER_AL; reg <= ZYDIS_REGISTER_R15; reg++) {
        const char *known = ZydisRegisterGetString(reg);

        if (strlen(known) == length && memcmp(known, name, length) == 0 &&
            !register_is_high_byte(reg))
            return register_index(reg);
    }
    return REGISTER_NONE;
}

/* $5, %eax, (%rdi) or -8(%rbp). */
bool argument_parse(const char *text, struct insn_argument *argument)
{
    char *rest;

    *argument = (struct insn_argument){.reg = REGISTER_NONE, .index = REGISTER_NONE};
    if (*text == '$') {
        argument->type = ARGUMENT_IMMEDIATE;
        argument->value = strtoll(text + 1, &rest, 0);
        return rest != text + 1 && !*rest;
    }
    if (*text == '%') {
        argument->type = ARGUMENT_REGISTER;
        argument->reg = register_named(text + 1, strlen(text + 1));
        return argument->reg != REGISTER_NONE;
    }

    argument->type = ARGUMENT_MEMORY;
    argument->value = strtoll(text, &rest, 0);

    size_t length = strlen(rest);

    if (strncmp(rest, "(%", 2) == 0 && rest[length - 1] == ')')
        argument->reg = register_named(rest + 2, length - 3);
    return argument->reg != REGISTER_NONE;
}
