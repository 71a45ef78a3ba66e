/* Builders for the operands of a site. They nest: operand_load(operand_argument(0), 96, 8). */
#pragma once

#include <stdint.h>

#include "site.h"

struct operand operand_constant(uint64_t value);
struct operand operand_register(uint8_t reg);
/* A function's integer argument, counting from 0, for a probe at its entry. */
struct operand operand_argument(unsigned index);
/* A USDT probe's argument, counting from 0. */
struct operand operand_usdt(unsigned index);
/* Where an address of the binary lies in the process. */
struct operand operand_global(uint64_t address);
struct operand operand_clock(void);

/* The `size` bytes at pointer + offset. At most OPERAND_LOADS deep. */
struct operand operand_load(struct operand pointer, int64_t offset, uint8_t size);
/* (value >> shift) & mask. It must come last. */
struct operand operand_bits(struct operand value, unsigned shift, uint64_t mask);

#define SITE_OPERANDS (3 + SITE_LABELS)

/* Each of a site's operands in turn. */
static inline struct operand *site_operand(struct site *site, int index)
{
    struct operand *plain[] = {&site->when, &site->key, &site->value};

    return index < 3 ? plain[index] : &site->label[index - 3];
}
