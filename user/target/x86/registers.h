#pragma once

#include <Zydis/Zydis.h>
#include <stdint.h>

/* The index in struct pt_regs, REGISTER_NONE or REGISTER_OTHER. */
uint8_t register_index(ZydisRegister reg);
/* ah, bh, ch and dh, which are not the low end of their register. */
static inline int register_is_high_byte(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}
