/* A function as a list of instructions. */
#include "target/code.h"

#define FUNCTION_SIZE_MAX (1 << 20)

bool function_decode(const struct binary *binary, uint64_t address, struct function *function)
{
    *function = (struct function){};
    if (!binary_function(binary, address, &function->range) ||
        function->range.end - function->range.start > FUNCTION_SIZE_MAX)
        return false;

    uint64_t at = function->range.start;
    struct insn insn;

    for (; at < function->range.end && insn_decode(binary, at, &insn); at += insn.length)
        *vector_push(&function->insns) = insn;

    /* Ending anywhere else means that data lies among the code, and the boundaries prove nothing.
     */
    if (at != function->range.end)
        function_free(function);
    return at == function->range.end;
}

static int compare_address(const void *address, const void *insn)
{
    uint64_t left = *(const uint64_t *)address;
    uint64_t right = ((const struct insn *)insn)->address;

    return (left > right) - (left < right);
}

const struct insn *function_insn(const struct function *function, uint64_t address)
{
    if (!function->insns.count)
        return nullptr;
    return bsearch(&address, function->insns.items, function->insns.count, sizeof(struct insn),
                   compare_address);
}

void function_free(struct function *function)
{
    vector_free(&function->insns);
}
