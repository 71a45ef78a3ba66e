/* Uncommon traps: compiled code met a case that it had left out, and fell to the interpreter. */
#include <string.h>

#include "runtime/jvm/jvm.h"

#define ARGUMENT_THREAD 0
/* Of uncommon_trap: the index of a class to load or, if negative, ~(reason << 3 | action). */
#define ARGUMENT_REQUEST 1
#define REQUEST_SIGN 31
#define REQUEST_REASON_SHIFT 3
/* Of unpack_frames. */
#define ARGUMENT_MODE 1
#define MODE_UNCOMMON_TRAP 2

enum {
    LABEL_NEGATIVE,
    LABEL_REASON,
};

static bool read_reasons(const struct binary *binary, struct jvm_layout *layout,
                         struct memory *memory)
{
    const struct symbol *table = &layout->symbols.of[SYMBOL_TRAP_NAMES];
    uint64_t names[TRAP_REASONS_MAX] = {};
    uint64_t bias = memory_bias(memory);

    /* More reasons than the request has bits for would mean that it is encoded otherwise. */
    if (table->size > sizeof(names) ||
        !memory_read(memory, bias + table->address, names, table->size))
        return false;
    for (int i = 0; i < TRAP_REASONS_MAX; i++)
        layout->trap_reasons[i] = binary_string(binary, names[i] - bias);
    return layout->trap_reasons[0] && strcmp(layout->trap_reasons[0], "none") == 0;
}

/* The frames to rebuild hang off the thread by then. They end their array, the innermost first. */
static void probe_methods(struct plan *plan, const struct jvm_layout *layout)
{
    const struct vmstructs *vm = &layout->vm;

    if (!vmstructs_has(vm, VM_THREAD_FRAMES, VM_FRAMES_SIZE, VM_FRAME_SIZE, VM_FRAME_METHOD))
        return;

    struct operand frames =
        operand_load(operand_argument(ARGUMENT_THREAD), vm->at[VM_THREAD_FRAMES], 8);
    int64_t first = vm->at[VM_FRAMES_SIZE] - vm->at[VM_FRAME_SIZE];
    struct site site = {
        .hook = HOOK_TRAPPED_METHOD,
        .group = GROUP_EXITS,
        .when = operand_bits(operand_argument(ARGUMENT_MODE), 0, UINT32_MAX),
        .equals = MODE_UNCOMMON_TRAP,
        .label = {operand_load(frames, first + vm->at[VM_FRAME_METHOD], 8)},
    };

    jvm_probe(plan, layout->symbols.of[SYMBOL_UNPACK_FRAMES].address, &site);
}

void deopts_plan(struct plan *plan, struct jvm_layout *layout, struct memory *memory)
{
    uint64_t trap = layout->symbols.of[SYMBOL_TRAP].address;
    struct operand request = operand_argument(ARGUMENT_REQUEST);
    struct site site = {
        .hook = HOOK_TRAP,
        .group = GROUP_EXITS,
        .label[LABEL_NEGATIVE] = operand_bits(request, REQUEST_SIGN, 1),
        .label[LABEL_REASON] = operand_bits(request, REQUEST_REASON_SHIFT, TRAP_REASONS_MAX - 1),
    };
    const char *reason = trap && !read_reasons(plan->binary, layout, memory)
                             ? jvm_unknown_layout
                             : jvm_probe(plan, trap, &site);

    jvm_declare(plan, GROUP_EXITS, "Deoptimization::uncommon_trap", reason, METRIC_JIT_EXITS);
    if (!reason)
        probe_methods(plan, layout);
}

void deopts_record(const struct instance *instance, const struct tally *tally)
{
    const struct jvm_layout *layout = instance->layout;
    const char *reason = layout->trap_reasons[~tally->label[LABEL_REASON] % TRAP_REASONS_MAX];

    sink_count(instance->sink, METRIC_JIT_EXITS, tally->label[LABEL_NEGATIVE] ? reason : "unloaded",
               tally->count);
}

void exits_record_method(const struct instance *instance, const struct tally *tally)
{
    method_rank(instance, RANKING_EXITS, tally->label[0], tally->count);
}
