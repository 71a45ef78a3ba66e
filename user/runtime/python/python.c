/* CPython: counts from the interpreter's memory, and pauses and the JIT from probes. */
#include <stdio.h>
#include <string.h>

#include "runtime/python/collector.h"
#include "runtime/python/counters.h"
#include "runtime/python/jit.h"

#define OLDEST_SERIES 11
#define NEWEST_SERIES 15

static const char *const symbol_names[SYMBOL_COUNT] = {
    [SYMBOL_VERSION] = "Py_Version",
    [SYMBOL_RUNTIME] = "_PyRuntime",
    [SYMBOL_INVOKE_CALLBACK] = "invoke_gc_callback",
    [SYMBOL_DO_CALLBACK] = "do_gc_callback", /* its name in 3.14.0 to 3.14.4 */
    [SYMBOL_OPTIMIZE] = "_PyOptimizer_Optimize",
    [SYMBOL_UOP_OPTIMIZE] = "uop_optimize",
    [SYMBOL_EXECUTOR_INVALIDATE] = "executor_invalidate",
    [SYMBOL_EXECUTOR_CLEAR] = "executor_clear",
};

static void identify(struct plan *plan, struct python_build *build)
{
    binary_find_symbols(plan->binary, symbol_names, SYMBOL_COUNT, build->symbols);

    uint64_t address = build->symbols[SYMBOL_VERSION].address;
    const void *version = address ? binary_bytes(plan->binary, address, sizeof(uint32_t)) : nullptr;

    if (!version) {
        snprintf(plan->version, sizeof(plan->version), "<3.11");
        return;
    }
    memcpy(&build->version, version, sizeof(build->version));

    unsigned minor = build->version >> 16 & 0xff;

    snprintf(plan->version, sizeof(plan->version), "%u.%u.%u", build->version >> 24, minor,
             build->version >> 8 & 0xff);
    if (minor >= OLDEST_SERIES && build->version >= PYTHON_SERIES(minor) &&
        build->version >> 16 <= PYTHON_SERIES(NEWEST_SERIES) >> 16)
        build->series = minor;
}

static void plan_gc(struct plan *plan, const struct python_build *build,
                    struct counters_layout *counters)
{
    /* 3.15 frees its counters before it exits, which would lose a process's last interval. */
    bool count_by_probes = build->series >= 15;
    const char *probes = collector_plan(plan, build, &count_by_probes);
    const char *untimed = "needs USDT probes, or a collector that calls invoke_gc_callback";
    const char *unknown = "the collector's counters are known only in CPython 3.11 to 3.15";

    if (probes) {
        plan_probes_give(plan, GROUP_GC, METRIC_GC_PAUSE, probes);
        plan_probes_give(plan, GROUP_GC, METRIC_GC_DURATION, probes);
    } else {
        plan_lacks(plan, METRIC_GC_PAUSE, untimed);
        plan_lacks(plan, METRIC_GC_DURATION, untimed);
    }

    if (count_by_probes) {
        plan_probes_give(plan, GROUP_GC, METRIC_GC_COLLECTIONS, probes);
        plan_probes_give(plan, GROUP_GC, METRIC_GC_FREED_OBJECTS, probes);
    } else if (counters_plan(plan->binary, build, counters)) {
        plan_memory_gives(plan, METRIC_GC_COLLECTIONS, "the counters behind gc.get_stats()");
        plan_memory_gives(plan, METRIC_GC_FREED_OBJECTS, "the counters behind gc.get_stats()");
    } else {
        if (probes)
            plan_probes_give(plan, GROUP_GC, METRIC_GC_COLLECTIONS, probes);
        else
            plan_lacks(plan, METRIC_GC_COLLECTIONS, unknown);
        plan_lacks(plan, METRIC_GC_FREED_OBJECTS, unknown);
    }
}

static bool python_plan(struct plan *plan, void *layout, struct memory *)
{
    struct python_build build = {};

    identify(plan, &build);
    plan_gc(plan, &build, layout);
    python_jit_plan(plan, &build);
    return true;
}

static void record_collection(const struct instance *instance, const struct tally *tally)
{
    const struct counters_layout *counters = instance->layout;
    const char *kind = generation_kind(tally->label[0]);
    char detail[32];

    snprintf(detail, sizeof(detail), "%s, generation %u", kind, (unsigned)tally->label[0]);
    sink_timer(instance->sink, METRIC_GC_PAUSE, nullptr, detail);
    sink_timer(instance->sink, METRIC_GC_DURATION, kind, nullptr);
    if (!counters->runtime)
        sink_count(instance->sink, METRIC_GC_COLLECTIONS, kind, tally->count);
}

static void python_record(const struct instance *instance, const struct tally *tally)
{
    if (tally->hook == HOOK_COLLECTION)
        record_collection(instance, tally);
    else if (tally->hook == HOOK_FREED)
        sink_count(instance->sink, METRIC_GC_FREED_OBJECTS, generation_kind(tally->label[0]),
                   tally->sum);
    else
        python_jit_record(instance->sink, tally);
}

static bool python_sample(const struct instance *instance)
{
    const struct counters_layout *counters = instance->layout;

    return !counters->runtime || counters_sample(instance, counters, instance->state);
}

const struct runtime python_runtime = {
    .name = "python",
    .marker = "PyGC_Collect",
    .layout_size = sizeof(struct counters_layout),
    .state_size = sizeof(struct counters_state),
    .plan = python_plan,
    .record = python_record,
    .sample = python_sample,
};
