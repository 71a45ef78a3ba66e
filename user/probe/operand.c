#include "probe/operand.h"

#include <assert.h>

#include "target/code.h"

static struct operand operand_of(enum operand_base base, uint8_t reg, uint64_t offset)
{
    return (struct operand){.base = base, .reg = reg, .mask = ~0ULL, .offset = {(int64_t)offset}};
}

struct operand operand_constant(uint64_t value)
{
    return operand_of(OPERAND_CONSTANT, 0, value);
}

struct operand operand_register(uint8_t reg)
{
    return operand_of(OPERAND_REGISTER, reg, 0);
}

struct operand operand_argument(unsigned index)
{
    unsigned in_registers = 0;

    while (register_argument(in_registers) != REGISTER_NONE)
        in_registers++;
    if (index < in_registers)
        return operand_register(register_argument(index));
    return operand_load(operand_register(register_stack),
                        stack_arguments_offset + (index - in_registers) * 8LL, 8);
}

struct operand operand_usdt(unsigned index)
{
    return operand_of(OPERAND_USDT, index, 0);
}

struct operand operand_global(uint64_t address)
{
    return operand_of(OPERAND_GLOBAL, 0, address);
}

struct operand operand_clock(void)
{
    return operand_of(OPERAND_CLOCK, 0, 0);
}

struct operand operand_load(struct operand pointer, int64_t offset, uint8_t size)
{
    assert(pointer.loads < OPERAND_LOADS && size <= 8);
    pointer.offset[pointer.loads] = (int64_t)((uint64_t)pointer.offset[pointer.loads] + offset);
    pointer.loads++;
    pointer.size = size;
    return pointer;
}

struct operand operand_bits(struct operand value, unsigned shift, uint64_t mask)
{
    value.shift = shift;
    value.mask = mask;
    return value;
}
