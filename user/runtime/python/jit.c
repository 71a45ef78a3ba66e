#include "runtime/python/jit.h"

#include "target/parts.h"

#define TIER "trace"
/* What the optimizer returns when it has made an executor. */
#define OPTIMIZED 1

static const int compile_metrics[] = {METRIC_JIT_COMPILATIONS, METRIC_JIT_FAILURES,
                                      METRIC_JIT_COMPILE, METRIC_JIT_COMPILE_TIME};

static bool plan_compile_span(struct plan *plan, uint64_t optimizer)
{
    struct site begin = {.action = SITE_BEGIN, .hook = HOOK_COMPILE, .group = GROUP_JIT};
    struct site end = {.action = SITE_END,
                       .hook = HOOK_COMPILE,
                       .group = GROUP_JIT,
                       .label = {operand_bits(operand_register(register_result), 0, UINT32_MAX)}};
    address_list returns = {};
    bool complete = parts_find_returns(plan->binary, optimizer, &returns) &&
                    plan_probe(plan, optimizer, &begin);

    vector_each(address, &returns)
        complete = complete && plan_probe(plan, *address, &end);
    vector_free(&returns);
    if (!complete)
        plan_drop_hook(plan, HOOK_COMPILE);
    return complete;
}

static void plan_compilations(struct plan *plan, const struct python_build *build,
                              const char *reason)
{
    /* 3.13 calls _PyOptimizer_Optimize for every hot loop even while its JIT is off. */
    bool inner = build->series == 13;
    uint64_t optimizer = build->symbols[inner ? SYMBOL_UOP_OPTIMIZE : SYMBOL_OPTIMIZE].address;
    bool planned = !reason && plan_compile_span(plan, optimizer);

    if (!reason)
        reason = optimizer ? "the optimizer's code is not as expected" : "needs the symbol table";
    for (size_t i = 0; i < ARRAY_SIZE(compile_metrics); i++) {
        if (planned)
            plan_probes_give(plan, GROUP_JIT, compile_metrics[i],
                             inner ? "uop_optimize" : "_PyOptimizer_Optimize");
        else
            plan_lacks(plan, compile_metrics[i], reason);
    }
}

/*
 * The function is also called for executors that are invalid already. It begins by testing their
 * flag, which says where that is.
 */
static bool plan_if_valid(struct plan *plan, uint64_t invalidate)
{
    struct insn test;

    if (!insn_decode(plan->binary, invalidate, &test) ||
        (test.kind == INSN_NOP && !insn_decode(plan->binary, invalidate + test.length, &test)))
        return false;

    bool compares = test.kind == INSN_COMPARE && test.src.value == 0;

    if ((!compares && test.kind != INSN_TEST) || test.src.type != ARGUMENT_IMMEDIATE ||
        test.dst.type != ARGUMENT_MEMORY || test.dst.reg != register_argument(0) ||
        test.dst.size != 1)
        return false;

    struct operand flag = operand_load(operand_argument(0), test.dst.value, 1);
    struct site site = {.action = SITE_COUNT,
                        .hook = HOOK_INVALIDATE,
                        .group = GROUP_JIT,
                        .when = operand_bits(flag, 0, compares ? UINT8_MAX : test.src.value),
                        .unless = true};

    return plan_probe(plan, invalidate, &site);
}

static void plan_invalidations(struct plan *plan, const struct python_build *build,
                               const char *reason)
{
    uint64_t renamed = build->symbols[SYMBOL_EXECUTOR_INVALIDATE].address;
    uint64_t invalidate = renamed ? renamed : build->symbols[SYMBOL_EXECUTOR_CLEAR].address;

    if (reason || !invalidate)
        plan_lacks(plan, METRIC_JIT_INVALIDATIONS, reason ? reason : "needs the symbol table");
    else if (!plan_if_valid(plan, invalidate))
        plan_lacks(plan, METRIC_JIT_INVALIDATIONS, "the JIT's code is not as expected");
    else
        plan_probes_give(plan, GROUP_JIT, METRIC_JIT_INVALIDATIONS,
                         renamed ? "executor_invalidate" : "executor_clear");
}

void python_jit_plan(struct plan *plan, const struct python_build *build)
{
    const char *reason = nullptr;

    if (build->version < PYTHON_SERIES(13) || !build->symbols[SYMBOL_OPTIMIZE].address)
        reason = "this build of CPython has no JIT";
    else if (!build->series)
        reason = "the JIT of this version of CPython is not known";
    plan_compilations(plan, build, reason);
    plan_invalidations(plan, build, reason);
    plan_lacks(plan, METRIC_JIT_EXITS,
               reason ? reason
                      : "CPython leaves a trace in generated code, which cannot be probed");
}

void python_jit_record(struct sink *sink, const struct tally *tally)
{
    if (tally->hook == HOOK_INVALIDATE) {
        sink_count(sink, METRIC_JIT_INVALIDATIONS, nullptr, tally->count);
        return;
    }
    sink_count(sink, METRIC_JIT_COMPILE_TIME, nullptr, tally->sum);
    if (tally->label[0] == OPTIMIZED) {
        sink_count(sink, METRIC_JIT_COMPILATIONS, TIER, tally->count);
        sink_timer(sink, METRIC_JIT_COMPILE, TIER, TIER);
    } else {
        sink_count(sink, METRIC_JIT_FAILURES, TIER, tally->count);
    }
}
