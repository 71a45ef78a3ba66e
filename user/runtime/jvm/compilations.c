/* Compilations. The JVM hands each finished task, with its time, to one function. */
#include <stdio.h>

#include "runtime/jvm/jvm.h"

/*
 * CompileBroker::collect_statistics takes a thread, a timer and a task. The timer is too large for
 * registers, so it is on the stack, starting with its count of nanoseconds, and the task is second.
 */
#define ARGUMENT_TASK 1
/* In a CompileTask, _is_complete and _is_success follow the 32 bits of _osr_bci. */
#define SUCCESS_AFTER_OSR_BCI 5
#define NO_OSR_BCI UINT32_MAX

enum {
    LABEL_METHOD,
    LABEL_LEVEL,
    LABEL_OSR_BCI,
    LABEL_SUCCESS,
};

/* The function's first call after `address`, or 0. */
static uint64_t next_callee(const struct binary *binary, uint64_t address)
{
    struct function function;
    uint64_t callee = 0;

    if (!function_decode(binary, address, &function))
        return 0;
    vector_each(insn, &function.insns) {
        if (insn->address > address && insn->kind >= INSN_CALL) {
            callee = insn->kind == INSN_CALL && insn_is_direct(insn) ? insn->dst.value : 0;
            break;
        }
    }
    function_free(&function);
    return callee;
}

/* Checks both the function and the offset: it must load that byte of the task before any call. */
static bool loads_success(const struct binary *binary, uint64_t address, int64_t offset)
{
    uint32_t tasks = 1U << register_argument(ARGUMENT_TASK);
    struct insn insn;

    for (; insn_decode(binary, address, &insn) && insn.kind < INSN_CALL; address += insn.length) {
        bool from_task =
            insn.kind == INSN_MOVE && insn.src.reg < REGISTER_OTHER && tasks >> insn.src.reg & 1;

        if (from_task && insn.src.type == ARGUMENT_MEMORY && insn.src.size == 1)
            return insn.src.value == offset;
        tasks &= ~insn.writes;
        if (from_task && insn.src.type == ARGUMENT_REGISTER)
            tasks |= insn.writes;
        if (!tasks)
            break;
    }
    return false;
}

static const char *probe_compilations(struct plan *plan, const struct jvm_layout *layout)
{
    const struct vmstructs *vm = &layout->vm;
    uint64_t function =
        layout->symbols.of[SYMBOL_COMPILED].address
            ?: next_callee(plan->binary, jvm_usdt_site(plan, "method__compile__end"));
    int64_t success = vm->at[VM_TASK_OSR_BCI] + SUCCESS_AFTER_OSR_BCI;

    if (!function)
        return jvm_stripped;
    if (!vmstructs_has(vm, VM_TASK_METHOD, VM_TASK_LEVEL, VM_TASK_OSR_BCI) ||
        !loads_success(plan->binary, function, success))
        return jvm_unknown_layout;

    struct operand task = operand_argument(ARGUMENT_TASK);
    struct site site = {
        .action = SITE_TIME,
        .hook = HOOK_COMPILED,
        .group = GROUP_JIT,
        .value = operand_load(operand_register(register_stack), stack_arguments_offset, 8),
        .label[LABEL_METHOD] = operand_load(task, vm->at[VM_TASK_METHOD], 8),
        .label[LABEL_LEVEL] = operand_load(task, vm->at[VM_TASK_LEVEL], 1),
        .label[LABEL_OSR_BCI] = operand_load(task, vm->at[VM_TASK_OSR_BCI], 4),
        .label[LABEL_SUCCESS] = operand_load(task, success, 1),
    };

    return jvm_probe(plan, function, &site);
}

void compilations_plan(struct plan *plan, const struct jvm_layout *layout)
{
    jvm_declare(plan, GROUP_JIT, "CompileBroker::collect_statistics",
                probe_compilations(plan, layout), METRIC_JIT_COMPILATIONS,
                METRIC_JIT_OSR_COMPILATIONS, METRIC_JIT_FAILURES, METRIC_JIT_COMPILE,
                METRIC_JIT_COMPILE_TIME);
}

void compilations_record(const struct instance *instance, const struct tally *tally)
{
    const struct jvm_layout *layout = instance->layout;
    struct sink *sink = instance->sink;
    bool osr = tally->label[LABEL_OSR_BCI] != NO_OSR_BCI;
    char tier[8];
    char name[METHOD_NAME_SIZE];
    char detail[METHOD_NAME_SIZE + 16];

    snprintf(tier, sizeof(tier), "tier%u", (uint8_t)tally->label[LABEL_LEVEL]);
    sink_count(sink, METRIC_JIT_COMPILE_TIME, nullptr, tally->sum);
    if (!tally->label[LABEL_SUCCESS]) {
        sink_count(sink, METRIC_JIT_FAILURES, tier, tally->count);
        return;
    }

    bool named = jvm_method_name(&layout->vm, instance->memory, tally->label[LABEL_METHOD], name);

    snprintf(detail, sizeof(detail), "%s%s%s%s", named ? name : "", named ? ", " : "", tier,
             osr ? ", OSR" : "");
    sink_count(sink, METRIC_JIT_COMPILATIONS, tier, tally->count);
    if (osr)
        sink_count(sink, METRIC_JIT_OSR_COMPILATIONS, tier, tally->count);
    sink_timer(sink, METRIC_JIT_COMPILE, tier, detail);
    if (named)
        sink_rank(sink, RANKING_COMPILE_TIME, name, tally->max);
}
