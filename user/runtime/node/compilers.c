/* V8's three compilers. Sparkplug is timed by probes; the optimising two time themselves. */
#include "base/clock.h"
#include "runtime/node/node.h"

/* A job is prepared, executed and finalised, and keeps a TimeDelta in microseconds for each. */
#define JOB_PHASES 3

/* The job's times are the fields that its statistics convert, and they must lie side by side. */
static bool find_job_times(const struct v8 *v8, enum v8_function stats, struct site *site)
{
    field_uses uses = {};
    int64_t first = INT32_MAX;
    int64_t last = INT32_MIN;

    v8_field_uses(v8, stats, &uses);
    vector_each(use, &uses) {
        if (!use->stored &&
            (use->callee == V8_IN_MILLISECONDS || use->callee == V8_IN_MICROSECONDS)) {
            first = use->offset < first ? use->offset : first;
            last = use->offset > last ? use->offset : last;
        }
    }
    vector_free(&uses);
    if (last - first != (JOB_PHASES - 1) * sizeof(int64_t))
        return false;
    for (int64_t i = 0; i < JOB_PHASES; i++)
        site->label[i] = operand_load(operand_argument(0), first + i * (int64_t)sizeof(int64_t),
                                      sizeof(int64_t));
    return true;
}

static struct site jit_site(enum site_action action, enum node_hook hook)
{
    return (struct site){.action = action, .hook = hook, .group = GROUP_JIT};
}

void node_plan_compilers(struct plan *plan, const struct v8 *v8, struct node_layout *layout)
{
    static const char source[] = "BaselineCompiler, and each job's RecordCompilationStats";
    /* Node 20 and most builds of 22 leave Maglev out. */
    bool has_maglev = v8->address[V8_MAGLEV_JOB] || v8->address[V8_MAGLEV_STATS];
    struct site maglev = jit_site(SITE_COUNT, HOOK_MAGLEV);
    struct site turbofan = jit_site(SITE_COUNT, HOOK_TURBOFAN);

    layout->has_compile_times = find_job_times(v8, V8_TURBOFAN_STATS, &turbofan) &&
                                (!has_maglev || find_job_times(v8, V8_MAGLEV_STATS, &maglev));

    /*
     * A total that lacked a tier would be wrong, so it is all of them or none. Sparkplug's own
     * destructor is inlined, but frees an assembler, which ends no span for the other compilers.
     */
    bool probed = node_probe(plan, v8, V8_SPARKPLUG_NEW, jit_site(SITE_BEGIN, HOOK_SPARKPLUG)) &&
                  node_probe(plan, v8, V8_ASSEMBLER_FREE, jit_site(SITE_END, HOOK_SPARKPLUG)) &&
                  (!has_maglev || node_probe(plan, v8, V8_MAGLEV_STATS, maglev)) &&
                  node_probe(plan, v8, V8_TURBOFAN_STATS, turbofan);
    const char *no_counts = probed ? nullptr : NODE_NO_SYMBOLS;
    const char *no_times = no_counts || layout->has_compile_times ? no_counts : NODE_UNKNOWN_LAYOUT;

    node_declare(plan, GROUP_JIT, METRIC_JIT_COMPILATIONS, source, no_counts);
    node_declare(plan, GROUP_JIT, METRIC_JIT_COMPILE, source, no_times);
    node_declare(plan, GROUP_JIT, METRIC_JIT_COMPILE_TIME, source, no_times);
    if (!probed) {
        plan_drop_hook(plan, HOOK_SPARKPLUG);
        plan_drop_hook(plan, HOOK_MAGLEV);
    }
}

static void record_job_time(struct sink *sink, const struct tally *tally, const char *tier)
{
    uint64_t time = 0;

    for (int i = 0; i < JOB_PHASES; i++) {
        if (tally->label[i] == OPERAND_FAULT)
            return;
        time += tally->label[i] * MICROSECOND;
    }
    for (uint64_t i = 0; i < tally->count; i++)
        sink_observe(sink, METRIC_JIT_COMPILE, tier, time);
    sink_count(sink, METRIC_JIT_COMPILE_TIME, nullptr, time * tally->count);
}

void node_record_compilation(const struct instance *instance, const struct tally *tally)
{
    static const char *const tiers[] = {
        [HOOK_SPARKPLUG] = "sparkplug", [HOOK_MAGLEV] = "maglev", [HOOK_TURBOFAN] = "turbofan"};
    const struct node_layout *layout = instance->layout;
    const char *tier = tiers[tally->hook];

    sink_count(instance->sink, METRIC_JIT_COMPILATIONS, tier, tally->count);
    if (!layout->has_compile_times)
        return;
    if (tally->hook == HOOK_SPARKPLUG) {
        /* The summary's longest compilations would mislead if they came from this tier alone. */
        sink_timer(instance->sink, METRIC_JIT_COMPILE, tier,
                   sink_is_preview(instance->sink) ? tier : nullptr);
        sink_count(instance->sink, METRIC_JIT_COMPILE_TIME, nullptr, tally->sum);
    } else {
        record_job_time(instance->sink, tally, tier);
    }
}
