/* Compiled methods that are made "not entrant", so that no new call runs their code. */
#include "runtime/jvm/jvm.h"

#define STATE_IN_USE 0
/* At a function's entry it lies just below the arguments on the stack. */
#define RETURN_ADDRESS_OFFSET (stack_arguments_offset - 8)

enum {
    LABEL_COMPILE_ID,
    LABEL_METHOD,
    LABEL_CALLER,
};

static const char *probe_invalidations(struct plan *plan, const struct jvm_layout *layout)
{
    const struct symbol *symbols = layout->symbols.of;
    const struct vmstructs *vm = &layout->vm;

    if (!vmstructs_has(vm, VM_NMETHOD_STATE, VM_NMETHOD_ID, VM_NMETHOD_METHOD))
        return jvm_unknown_layout;

    struct operand nmethod = operand_argument(0);
    /* Timed, though it takes no time, so that the events come back in order. */
    struct site site = {
        .action = SITE_TIME,
        .hook = HOOK_INVALIDATED,
        .group = GROUP_JIT,
        .when = operand_load(nmethod, vm->at[VM_NMETHOD_STATE], 1),
        .equals = STATE_IN_USE,
        .value = operand_constant(0),
        .label[LABEL_COMPILE_ID] = operand_load(nmethod, vm->at[VM_NMETHOD_ID], 4),
        .label[LABEL_METHOD] = operand_load(nmethod, vm->at[VM_NMETHOD_METHOD], 8),
        .label[LABEL_CALLER] =
            operand_load(operand_register(register_stack), RETURN_ADDRESS_OFFSET, 8),
    };

    /* Where both exist, the second is a wrapper that most callers inline. */
    return jvm_probe(plan,
                     symbols[SYMBOL_MAKE_NOT_ENTRANT_OR_ZOMBIE].address
                         ?: symbols[SYMBOL_MAKE_NOT_ENTRANT].address,
                     &site);
}

void invalidations_plan(struct plan *plan, const struct jvm_layout *layout)
{
    jvm_declare(plan, GROUP_JIT, "nmethod::make_not_entrant", probe_invalidations(plan, layout),
                METRIC_JIT_INVALIDATIONS);
}

/* Threads that trap in the same code race to invalidate it, and only one of them does. */
static bool is_first(struct jvm_state *state, uint32_t compile_id)
{
    for (int i = 0; i < RECENT_INVALIDATIONS; i++) {
        if (state->invalidated[i] == compile_id)
            return false;
    }
    state->invalidated[state->invalidations++ % RECENT_INVALIDATIONS] = compile_id;
    return true;
}

void invalidations_record(const struct instance *instance, const struct tally *tally)
{
    const struct jvm_layout *layout = instance->layout;
    uint64_t caller = tally->label[LABEL_CALLER] - memory_bias(instance->memory);

    if (sink_is_preview(instance->sink) ||
        !is_first(instance->state, tally->label[LABEL_COMPILE_ID]))
        return;

    const char *reason = named_ranges_find(&layout->symbols.invalidators, caller);

    sink_count(instance->sink, METRIC_JIT_INVALIDATIONS, reason ?: "other", 1);
    if (reason != invalidated_by_recompiling)
        method_rank(instance, RANKING_INVALIDATIONS, tally->label[LABEL_METHOD], 1);
}
