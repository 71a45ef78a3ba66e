/* Finds V8's functions in a Node binary, and recognises calls to them. */
#include "runtime/node/v8.h"

#include <string.h>

#define INTERNAL "_ZN2v88internal"
#define INTERNAL_CONST "_ZNK2v88internal"

/* Where a probe reads an argument, the name is spelt out as far as that argument's type. */
static const char *const names[V8_FUNCTION_COUNT] = {
    [V8_NODE_VERSION] = "napi_get_node_version",

    [V8_COLLECT] = INTERNAL "4Heap24PerformGarbageCollectionENS0_16GarbageCollectorE"
                            "NS0_23GarbageCollectionReasonE*",
    [V8_STOP_PAUSE] = INTERNAL "8GCTracer19StopObservablePauseE*",
    [V8_START_IN_SAFEPOINT] = INTERNAL "8GCTracer16StartInSafepointE*",
    [V8_STOP_IN_SAFEPOINT] = INTERNAL "8GCTracer15StopInSafepointE*",
    [V8_MARKING_STEP] = INTERNAL "18IncrementalMarking4StepE*",
    [V8_ADD_MARKING_STEP] = INTERNAL "8GCTracer25AddIncrementalMarkingStepE*",

    [V8_SPARKPLUG_NEW] = INTERNAL "8baseline16BaselineCompilerC1E*",
    [V8_ASSEMBLER_FREE] = INTERNAL "13AssemblerBaseD2Ev",
    [V8_MAGLEV_JOB] = INTERNAL "6maglev20MaglevCompilationJob14ExecuteJobImplE*",
    [V8_MAGLEV_STATS] = INTERNAL_CONST "6maglev20MaglevCompilationJob22RecordCompilationStatsE*",
    [V8_TURBOFAN_STATS] = INTERNAL_CONST "22TurbofanCompilationJob22RecordCompilationStatsE*",

    [V8_DEOPTIMIZER_NEW] = INTERNAL "11Deoptimizer3NewEmNS0_14DeoptimizeKindE*",
    [V8_NOTIFY_DEOPTIMIZED] = INTERNAL "25Runtime_NotifyDeoptimizedE*",
    [V8_PROCESS_DEOPT_REASON] =
        INTERNAL "11Deoptimizer18ProcessDeoptReasonENS0_16DeoptimizeReasonE*",
    [V8_DEOPT_REASON_TO_STRING] = INTERNAL "24DeoptimizeReasonToStringENS0_16DeoptimizeReasonE",

    [V8_SIZE_OF_OBJECTS] = INTERNAL "4Heap13SizeOfObjectsE*",
    [V8_IN_MILLISECONDS] = "_ZNK2v84base9TimeDelta15InMillisecondsFEv",
    [V8_IN_MICROSECONDS] = "_ZNK2v84base9TimeDelta14InMicrosecondsEv",
    [V8_GET_DEOPT_INFO] = INTERNAL "11Deoptimizer12GetDeoptInfoE*",
};

/* Far more than the one or two that a linker makes for each callee. */
#define SLOTS_MAX 64

static enum v8_function callee_at(const struct v8 *v8, uint64_t address)
{
    for (enum v8_function callee = V8_CALLEES; address && callee < V8_FUNCTION_COUNT; callee++) {
        if (v8->address[callee] == address)
            return callee;
    }
    return V8_OTHER;
}

static void note_slot(uint64_t slot, uint64_t target, void *context)
{
    struct v8 *v8 = context;
    enum v8_function callee = callee_at(v8, target);

    if (callee != V8_OTHER && v8->slots.count < SLOTS_MAX)
        *vector_push(&v8->slots) = (struct v8_slot){slot, callee};
}

void v8_open(struct v8 *v8, const struct binary *binary)
{
    struct symbol found[V8_FUNCTION_COUNT];

    *v8 = (struct v8){.binary = binary};
    binary_find_symbols(binary, names, V8_FUNCTION_COUNT, found);
    /* A compiler's clone, which has a dot in its name, may take its arguments in another order. */
    for (int i = 0; i < V8_FUNCTION_COUNT; i++) {
        if (found[i].is_function && !strchr(found[i].name, '.'))
            v8->address[i] = found[i].address;
    }
    binary_each_pointer(binary, note_slot, v8);
}

void v8_close(struct v8 *v8)
{
    vector_free(&v8->slots);
}

static enum v8_function callee_through(const struct v8 *v8, const struct insn_argument *pointer)
{
    vector_each(slot, &v8->slots) {
        if (pointer->type == ARGUMENT_MEMORY && pointer->reg == REGISTER_NONE &&
            (uint64_t)pointer->value == slot->address)
            return slot->callee;
    }
    return V8_OTHER;
}

/* A stub in the procedure linkage table jumps through a slot, perhaps after a landing pad. */
static enum v8_function callee_behind_stub(const struct v8 *v8, uint64_t address)
{
    struct insn insn;

    if (!insn_decode(v8->binary, address, &insn) ||
        (insn.kind == INSN_NOP && !insn_decode(v8->binary, address + insn.length, &insn)))
        return V8_OTHER;
    return insn.kind == INSN_JUMP ? callee_through(v8, &insn.dst) : V8_OTHER;
}

enum v8_function v8_callee(const struct v8 *v8, const struct insn *insn)
{
    if (insn->kind != INSN_CALL)
        return V8_OTHER;
    if (!insn_is_direct(insn))
        return callee_through(v8, &insn->dst);

    enum v8_function callee = callee_at(v8, insn->dst.value);

    return callee == V8_OTHER && v8->slots.count ? callee_behind_stub(v8, insn->dst.value) : callee;
}
