/* What YJIT's counters do not say: how long each compilation took, and whose code was dropped. */
#include "runtime/ruby/ruby.h"

/* YJIT compiles on entering a method, at a branch's stub and at an entry's stub. */
#define COMPILE_TIMERS 3
#define FUNCTION_PADDING_MAX 64
#define BRANCH_STUB_CONTEXT 2 /* which argument */
#define ENTRY_STUB_CONTEXT 1
/* From a reference to the block, then its sequence. */
#define BLOCK_ISEQ_LOADS 2

struct timer {
    struct address_range function;
    uint64_t end; /* the instruction that adds the time to compile_time_ns */
};

static bool timer_near(const struct image *image, uint64_t address, int direction, uint64_t counter,
                       struct timer *timer)
{
    for (int i = 0; i < FUNCTION_PADDING_MAX; i++, address += direction) {
        if (!binary_function(image->binary, address, &timer->function))
            continue;
        trace_each(trace, image, timer->function.start) {
            timer->end = trace.insn.address;
            if (trace_uses_variable(&trace, &counter))
                return true;
        }
        break;
    }
    return false;
}

/* The copies of the generic with_compile_time() lie side by side, and an export leads to one. */
static bool find_timers(const struct study *study, uint64_t counter,
                        struct timer timers[COMPILE_TIMERS])
{
    const struct image *image = &study->image;
    uint64_t first =
        trace_search(image, study->symbol[SYMBOL_YJIT_ENTRY_POINT], trace_uses_variable, &counter);
    size_t count = 1;

    if (!timer_near(image, first, 0, counter, &timers[0]))
        return false;
    for (uint64_t at = timers[0].function.start - 1;
         count < COMPILE_TIMERS && timer_near(image, at, -1, counter, &timers[count]);)
        at = timers[count++].function.start - 1;
    for (uint64_t at = timers[0].function.end;
         count < COMPILE_TIMERS && timer_near(image, at, 1, counter, &timers[count]);)
        at = timers[count++].function.end;
    return count == COMPILE_TIMERS;
}

static bool probe_begin(struct plan *plan, uint64_t address, struct operand method)
{
    return plan_probe(
        plan, address,
        &(struct site){
            .action = SITE_BEGIN, .hook = HOOK_COMPILE, .group = GROUP_JIT, .label[0] = method});
}

/* The timers' callers know the method, but only a symbol table leads to them. */
static bool probe_compilations(const struct study *study, uint64_t counter)
{
    const struct site end = {.action = SITE_END, .hook = HOOK_COMPILE, .group = GROUP_JIT};
    const struct ruby_layout *layout = study->layout;
    const uint64_t *symbol = study->symbol;
    bool has_callers = symbol[SYMBOL_YJIT_BRANCH_STUB] && symbol[SYMBOL_YJIT_ENTRY_STUB];
    struct timer timers[COMPILE_TIMERS];
    struct plan *plan = study->plan;

    if (!find_timers(study, counter, timers))
        return false;
    for (size_t i = 0; i < COMPILE_TIMERS; i++) {
        if (!plan_probe(plan, timers[i].end, &end) ||
            (!has_callers && !probe_begin(plan, timers[i].function.start, (struct operand){})))
            return false;
    }
    return !has_callers ||
           (probe_begin(plan, symbol[SYMBOL_YJIT_ENTRY_POINT],
                        method_of_iseq(layout, operand_argument(0))) &&
            probe_begin(plan, symbol[SYMBOL_YJIT_BRANCH_STUB],
                        method_running_in(layout, operand_argument(BRANCH_STUB_CONTEXT))) &&
            probe_begin(plan, symbol[SYMBOL_YJIT_ENTRY_STUB],
                        method_running_in(layout, operand_argument(ENTRY_STUB_CONTEXT))));
}

/* invalidate_block_version() is what adds to the counter, and starts by checking the sequence. */
static void probe_invalidations(const struct study *study, uint64_t counter)
{
    uint64_t inside = trace_search(&study->image, study->symbol[SYMBOL_YJIT_INVALIDATE_METHOD],
                                   trace_uses_variable, &counter);
    struct address_range function;

    if (!binary_function(study->plan->binary, inside, &function))
        return;
    trace_each(trace, &study->image, function.start) {
        struct operand iseq = trace_argument(&trace, 0);

        if (trace.insn.kind != INSN_CALL || iseq.base != OPERAND_REGISTER ||
            iseq.loads != BLOCK_ISEQ_LOADS)
            continue;
        plan_probe(study->plan, function.start,
                   &(struct site){.action = SITE_COUNT,
                                  .hook = HOOK_INVALIDATION,
                                  .group = GROUP_JIT,
                                  .label[0] = method_of_iseq(study->layout, iseq)});
        return;
    }
}

void yjit_probes_plan(struct study *study, uint64_t compile_time, uint64_t invalidation_count)
{
    if (probe_compilations(study, compile_time)) {
        plan_probes_give(study->plan, GROUP_JIT, METRIC_JIT_COMPILE,
                         "probes around the code that YJIT times itself");
    } else {
        plan_drop_hook(study->plan, HOOK_COMPILE);
        plan_lacks(study->plan, METRIC_JIT_COMPILE,
                   "the code that times YJIT's compilations was not found in this build");
    }
    probe_invalidations(study, invalidation_count);
}

void yjit_record_compile(const struct instance *instance, const struct tally *tally)
{
    char name[METHOD_NAME_SIZE];
    bool is_named = method_name(instance, tally->label[0], name);

    sink_timer(instance->sink, METRIC_JIT_COMPILE, "yjit", is_named ? name : "yjit");
    if (is_named)
        sink_rank(instance->sink, RANKING_COMPILE_TIME, name, tally->max);
}

void yjit_record_invalidation(const struct instance *instance, const struct tally *tally)
{
    char name[METHOD_NAME_SIZE];

    if (method_name(instance, tally->label[0], name))
        sink_rank(instance->sink, RANKING_INVALIDATIONS, name, tally->count);
}
