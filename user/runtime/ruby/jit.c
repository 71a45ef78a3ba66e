/* What YJIT and ZJIT have in common: a switch, a table of counters, and a way to reset it. */
#include <string.h>

#include "base/clock.h"
#include "runtime/ruby/ruby.h"

/* Generous bounds on what Ruby does before it runs the program. */
#define START_TIME SECOND
#define START_COLLECTIONS 10
#define MEMSET_SIZE_ARGUMENT 2

static const int shared_metrics[] = {
    METRIC_JIT_COMPILATIONS, METRIC_JIT_FAILURES, METRIC_JIT_COMPILE,
    METRIC_JIT_COMPILE_TIME, METRIC_JIT_EXITS,    METRIC_JIT_INVALIDATIONS,
};
static const int yjit_metrics[] = {
    METRIC_YJIT_COMPILED_BLOCKS,
    METRIC_YJIT_CODE_GCS,
    METRIC_YJIT_CODE_REGION_SIZE,
    METRIC_YJIT_INLINE_CODE_SIZE,
    METRIC_YJIT_OUTLINED_CODE_SIZE,
    METRIC_YJIT_FREED_CODE_SIZE,
    METRIC_YJIT_FREED_PAGES,
    METRIC_YJIT_LIVE_PAGES,
    METRIC_YJIT_ALLOC_SIZE,
    METRIC_YJIT_OBJECT_SHAPES,
    METRIC_YJIT_RATIO,
};
static const int zjit_metrics[] = {METRIC_ZJIT_PROFILE_TIME, METRIC_ZJIT_GC_TIME,
                                   METRIC_ZJIT_INVALIDATION_TIME};

bool jit_find_tables(const struct study *study, uint64_t reset, uint64_t stats_p,
                     struct jit_layout *jit, struct counter_table tables[2])
{
    size_t found = 0;

    trace_each(trace, &study->image, reset) {
        uint64_t address = operand_fixed(trace_argument(&trace, 0));
        uint64_t count =
            operand_fixed(trace_argument(&trace, MEMSET_SIZE_ARGUMENT)) / sizeof(uint64_t);

        if (trace.insn.kind == INSN_CALL && range_has(study->image.variables, address) && count &&
            count <= COUNTERS_MAX && found < 2)
            tables[found++] = (struct counter_table){address, count};
    }
    trace_each(trace, &study->image, stats_p) {
        if (trace_variable(&trace) && (trace.insn.dst.size == 1 || trace.insn.src.size == 1) &&
            trace.insn.dst.size < sizeof(uint64_t))
            jit->stats = trace_variable(&trace);
    }
    return found == 2 && jit->stats;
}

void jit_use(struct jit_layout *jit, size_t index, int metric, const char *label)
{
    *vector_push(&jit->uses) =
        (struct counter_use){index, metric, label ? must(strdup(label)) : nullptr};
}

void jit_free(struct jit_layout *jit)
{
    vector_each(use, &jit->uses)
        free(use->label);
    vector_free(&jit->uses);
}

void jit_plan(struct study *study)
{
    const char *reason = study->layout->series < FIRST_JIT_SERIES
                             ? "needs YJIT of Ruby 3.3 or later"
                             : "this Ruby was built without YJIT";

    for (size_t i = 0; i < ARRAY_SIZE(shared_metrics); i++)
        plan_lacks(study->plan, shared_metrics[i], reason);
    if (study->layout->series < FIRST_JIT_SERIES)
        return;

    struct jit_layout *yjit = &study->layout->yjit.jit;
    struct jit_layout *zjit = &study->layout->zjit;

    yjit->enabled = study->symbol[SYMBOL_YJIT_ENABLED];
    yjit->is_known = yjit->enabled && yjit_plan(study);
    if (yjit->enabled && !yjit->is_known) {
        reason = "the layout of YJIT's counters in this build is not recognised";
        for (size_t i = 0; i < ARRAY_SIZE(shared_metrics); i++)
            plan_lacks(study->plan, shared_metrics[i], reason);
        for (size_t i = 0; i < ARRAY_SIZE(yjit_metrics); i++)
            plan_lacks(study->plan, yjit_metrics[i], reason);
    }
    zjit->enabled = study->symbol[SYMBOL_ZJIT_ENTRY];
    zjit->is_known = zjit->enabled && zjit_plan(study);
    vector_each(use, &zjit->uses) {
        if (zjit->is_known && !study->plan->source[use->metric])
            plan_memory_gives(study->plan, use->metric, "RubyVM::ZJIT.stats, in memory");
    }
}

void jit_accumulate(struct running_totals *totals, const uint64_t *now, size_t count,
                    bool was_reset)
{
    for (size_t i = 0; i < count; i++) {
        totals->total[i] += now[i] - (was_reset || now[i] < totals->last[i] ? 0 : totals->last[i]);
        totals->last[i] = now[i];
    }
}

bool jit_read(const struct instance *instance, const struct jit_layout *jit, bool *has_stats,
              bool *was_reset)
{
    struct running_totals *totals = &((struct ruby_state *)instance->state)->counters;
    uint64_t now[COUNTERS_MAX];
    uint8_t stats;

    if (!ruby_read(instance, jit->stats, &stats, sizeof(stats)) ||
        !ruby_read(instance, jit->counters.address, now, jit->counters.count * sizeof(now[0])))
        return false;
    *has_stats = stats;

    /* One counter that fell gives away a reset of those that have already climbed back. */
    *was_reset = false;
    vector_each(use, &jit->uses)
        *was_reset |= now[use->index] < totals->last[use->index];
    jit_accumulate(totals, now, jit->counters.count, *was_reset);
    vector_each(use, &jit->uses) {
        if (totals->total[use->index])
            sink_total(instance->sink, use->metric, use->label, totals->total[use->index]);
        if (*was_reset)
            sink_mark_estimated(instance->sink, use->metric);
    }
    return true;
}

bool jit_sample(const struct instance *instance)
{
    const struct ruby_layout *layout = instance->layout;
    const struct jit_layout *yjit = &layout->yjit.jit;
    struct ruby_state *state = instance->state;
    uint8_t yjit_is_on = false;
    uint64_t zjit_is_on = false;

    if ((yjit->enabled && !ruby_read(instance, yjit->enabled, &yjit_is_on, sizeof(yjit_is_on))) ||
        (layout->zjit.enabled &&
         !ruby_read(instance, layout->zjit.enabled, &zjit_is_on, sizeof(zjit_is_on))))
        return false;

    if (layout->zjit.is_known && !zjit_is_on)
        ruby_lacks(instance, zjit_metrics, ARRAY_SIZE(zjit_metrics), "ZJIT is off");
    if (yjit_is_on) {
        sink_features(instance->sink, "+YJIT");
        return !yjit->is_known || yjit_sample(instance);
    }

    /*
     * The compiler's probes cost nothing while it is off. Those for exits do, and stay only in a
     * process so new that it may not have come to its --yjit.
     */
    if (!state->starting_until)
        state->starting_until =
            clock_now() + (state->collections > START_COLLECTIONS ? 0 : START_TIME);
    state->missed_exits = zjit_is_on || clock_now() >= state->starting_until;
    if (state->missed_exits)
        sink_skip_group(instance->sink, GROUP_EXITS);
    if (yjit->enabled)
        ruby_lacks(instance, yjit_metrics, ARRAY_SIZE(yjit_metrics), "YJIT is off");
    if (zjit_is_on) {
        sink_features(instance->sink, "+ZJIT");
        if (layout->zjit.is_known)
            return zjit_sample(instance);
        ruby_lacks(instance, shared_metrics, ARRAY_SIZE(shared_metrics),
                   "the layout of ZJIT's counters in this build is not recognised");
    } else if (yjit->enabled) {
        ruby_lacks(instance, shared_metrics, ARRAY_SIZE(shared_metrics), "YJIT is off");
        sink_advise(instance->sink, "YJIT is built in but off; start Ruby with --yjit, or call "
                                    "RubyVM::YJIT.enable");
    }
    return true;
}
