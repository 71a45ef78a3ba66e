/*
 * Reads a function in address order, and knows each register as a chain of loads from a global or
 * an argument. Branches are ignored, so a finding is a lead that its user must check.
 */
#pragma once

#include "probe/operand.h"
#include "target/code.h"

/* A binary, with its constant pointers as the dynamic linker will leave them. */
struct image {
    const struct binary *binary;
    struct address_range constants; /* from .data.rel.ro to the end of the offset tables */
    struct address_range offset_tables;
    struct address_range variables; /* .data and .bss */
    uint64_t *words;
};

void image_open(struct image *image, const struct binary *binary);
void image_close(struct image *image);
/* 0 outside the constants. */
uint64_t image_word(const struct image *image, uint64_t address);

static inline bool range_has(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

#define TRACE_REGISTERS 32

struct trace {
    const struct image *image;
    struct address_range function;
    struct insn insn;
    struct operand registers[TRACE_REGISTERS]; /* before `insn` runs; without a base if unknown */
    int steps;
    bool is_callee;
};

struct trace trace_from(const struct image *image, uint64_t address);
/* Moves to the next instruction. False at the function's end. */
bool trace_next(struct trace *trace);

#define trace_each(name, image, address) \
    for (struct trace name = trace_from(image, address); trace_next(&(name));)

struct operand trace_value(const struct trace *trace, const struct insn_argument *argument);
struct operand trace_argument(const struct trace *trace, unsigned index);
/* The variable that the instruction reads or writes, or 0. */
uint64_t trace_variable(const struct trace *trace);
/* Where the call or jump leads, through any linkage table; 0 if it is neither, or unknown. */
uint64_t trace_target(const struct trace *trace);

/* What a short function returns, if it calls nothing but functions like itself. */
struct operand trace_result(const struct image *image, uint64_t function);

/*
 * Traces a function, then those it calls, and so on for a bounded while, until `wanted` returns
 * true. Returns the address of the instruction at which it did, or 0.
 */
uint64_t trace_search(const struct image *image, uint64_t root,
                      bool (*wanted)(const struct trace *trace, void *context), void *context);
/* For trace_search(): whether the instruction reads or writes the variable at `*address`. */
bool trace_uses_variable(const struct trace *trace, void *address);

/* The address or number that an operand is, or 0 if it takes a load or a register. */
static inline uint64_t operand_fixed(struct operand operand)
{
    bool fixed = operand.base == OPERAND_GLOBAL || operand.base == OPERAND_CONSTANT;

    return fixed && !operand.loads ? (uint64_t)operand.offset[0] : 0;
}

static inline bool insn_applies(const struct insn *insn, enum insn_kind kind, int64_t immediate)
{
    return insn->kind == kind && insn->src.type == ARGUMENT_IMMEDIATE &&
           insn->src.value == immediate;
}
