#include "target/parts.h"

#define PARTS_MAX 16

static bool holds(const address_list *list, uint64_t address)
{
    vector_each(item, list) {
        if (*item == address)
            return true;
    }
    return false;
}

/*
 * A tail call goes to a function's start and, as compilers make them, takes no condition.
 * Such jumps go to `doubtful`; any other leads to a part.
 */
static bool follow_jumps(const struct binary *binary, uint64_t start, address_list *starts,
                         address_list *doubtful)
{
    struct function part;
    bool sound = function_decode(binary, start, &part);

    vector_each(insn, &part.insns) {
        uint64_t target = insn->dst.value;
        struct address_range range;

        if (!insn_is_direct(insn) || insn->kind == INSN_CALL ||
            (target >= part.range.start && target < part.range.end))
            continue;
        if (!binary_function(binary, target, &range))
            sound = false;
        else if (insn->kind == INSN_JUMP && target == range.start)
            *vector_push(doubtful) = target;
        else if (starts->count <= PARTS_MAX && !holds(starts, range.start))
            *vector_push(starts) = range.start;
    }
    function_free(&part);
    return sound;
}

bool parts_find(const struct binary *binary, uint64_t address, address_list *starts)
{
    struct address_range range;
    address_list doubtful = {};
    bool sound = true;

    if (!binary_function(binary, address, &range))
        return false;
    *vector_push(starts) = range.start;
    for (size_t i = 0; i < starts->count; i++)
        sound &= follow_jumps(binary, starts->items[i], starts, &doubtful);
    vector_each(target, &doubtful)
        sound &= holds(starts, *target);
    vector_free(&doubtful);
    return sound && starts->count <= PARTS_MAX;
}

bool parts_find_returns(const struct binary *binary, uint64_t address, address_list *returns)
{
    address_list starts = {};
    bool sound = parts_find(binary, address, &starts);

    vector_each(start, &starts) {
        struct function part;

        sound &= function_decode(binary, *start, &part);
        vector_each(insn, &part.insns) {
            if (insn->kind == INSN_RETURN)
                *vector_push(returns) = insn->address;
        }
        function_free(&part);
    }
    vector_free(&starts);
    return sound && returns->count;
}
