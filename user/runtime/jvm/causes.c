/*
 * The names of GC causes. Their numbers move between releases and VMStructs leaves them out, so
 * they come from GCCause::to_string: a switch over a table of offsets, each of which leads to code
 * that returns a name or, from some compilers, to the name itself.
 */
#include <string.h>

#include "runtime/jvm/jvm.h"

/* Every release has it, so finding it shows that the table was read rightly. */
#define KNOWN_CAUSE "System.gc()"

static const char *case_name(const struct binary *binary, const struct function *function,
                             uint64_t target)
{
    if (target < function->range.start || target >= function->range.end)
        return binary_string(binary, target);
    return function_insn(function, target) ? jvm_returned_string(binary, target) : nullptr;
}

static bool read_switch(const struct binary *binary, const struct function *function,
                        const char **names)
{
    uint64_t table = 0;
    int64_t last = -1;
    bool known = false;

    vector_each(insn, &function->insns) {
        if (insn->kind == INSN_COMPARE && insn->src.type == ARGUMENT_IMMEDIATE)
            last = insn->src.value;
        if (insn->kind == INSN_ADDRESS && insn->src.reg == REGISTER_NONE) {
            table = insn->src.value;
            break;
        }
    }
    for (int64_t cause = 0; cause <= last && cause < CAUSES_MAX; cause++) {
        int32_t offset;
        const void *entry = binary_bytes(binary, table + cause * sizeof(offset), sizeof(offset));

        if (!entry)
            return false;
        memcpy(&offset, entry, sizeof(offset));
        names[cause] = case_name(binary, function, table + offset);
        known |= names[cause] && strcmp(names[cause], KNOWN_CAUSE) == 0;
    }
    return known;
}

void causes_read(const struct binary *binary, struct jvm_layout *layout)
{
    struct function function;

    if (!function_decode(binary, layout->symbols.of[SYMBOL_CAUSE_NAME].address, &function))
        return;
    if (!read_switch(binary, &function, layout->causes))
        memset(layout->causes, 0, sizeof(layout->causes));
    function_free(&function);
}

const char *cause_name(const struct jvm_layout *layout, uint64_t cause)
{
    return cause < CAUSES_MAX ? layout->causes[cause] : nullptr;
}
