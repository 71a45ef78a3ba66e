/* Class loading, from PerfData. Probes stand in for the counts when the JVM keeps none. */
#include "base/clock.h"
#include "runtime/jvm/jvm.h"
#include "runtime/jvm/perfdata.h"

enum {
    LOADED,
    SHARED_LOADED,
    VERIFIED,
    VERIFY_TIME,
    TIME,
    INITIALIZER_TIME,
    FREQUENCY,
};

static const char *const names[CLASS_COUNTERS] = {
    [LOADED] = "java.cls.loadedClasses",
    [SHARED_LOADED] = "java.cls.sharedLoadedClasses",
    [VERIFIED] = "sun.cls.verifiedClasses",
    [VERIFY_TIME] = "sun.cls.classVerifyTime",
    [TIME] = "sun.cls.time",
    [INITIALIZER_TIME] = "sun.cls.classInitTime.self",
    [FREQUENCY] = "sun.os.hrt.frequency",
};

static const char needs_perf_data[] = "the JVM runs with -XX:-UsePerfData";

static bool probe_without_perf_data(struct plan *plan, const struct jvm_layout *layout,
                                    uint64_t function, enum jvm_hook hook)
{
    struct site site = {
        .hook = hook,
        .group = GROUP_OTHER,
        .when = operand_load(operand_global(layout->vm.at[VM_USE_PERF_DATA]), 0, 1),
    };

    return !jvm_probe(plan, function, &site);
}

void classes_plan(struct plan *plan, struct jvm_layout *layout)
{
    const struct symbol *symbols = layout->symbols.of;

    if (!vmstructs_has(&layout->vm, VM_PERF_START, VM_USE_PERF_DATA)) {
        jvm_declare(plan, GROUP_OTHER, nullptr, jvm_unknown_layout, METRIC_CLASS_LOADS,
                    METRIC_CLASS_LOAD_TIME, METRIC_CLASS_VERIFICATIONS, METRIC_CLASS_VERIFY_TIME);
        return;
    }
    layout->probes_loads = probe_without_perf_data(
        plan, layout, jvm_usdt_site(plan, "class__loaded") ?: symbols[SYMBOL_CLASS_LOADED].address,
        HOOK_CLASS_LOADED);
    layout->probes_verifications = probe_without_perf_data(
        plan, layout, symbols[SYMBOL_CLASS_VERIFY].address, HOOK_CLASS_VERIFIED);

    plan_probes_give(plan, GROUP_OTHER, METRIC_CLASS_LOADS,
                     "PerfData, or else ClassLoadingService::notify_class_loaded");
    plan_probes_give(plan, GROUP_OTHER, METRIC_CLASS_VERIFICATIONS,
                     "PerfData, or else ClassVerifier::verify_class");
    plan_memory_gives(plan, METRIC_CLASS_LOAD_TIME, "PerfData");
    plan_memory_gives(plan, METRIC_CLASS_VERIFY_TIME, "PerfData");
}

void classes_record(const struct instance *instance, const struct tally *tally)
{
    sink_count(instance->sink,
               tally->hook == HOOK_CLASS_LOADED ? METRIC_CLASS_LOADS : METRIC_CLASS_VERIFICATIONS,
               nullptr, tally->count);
}

static bool all_found(const struct jvm_state *state)
{
    for (int i = 0; i < CLASS_COUNTERS; i++) {
        if (!state->class_counters[i])
            return false;
    }
    return true;
}

/* False if they are not there and never will be. A JVM that is starting makes FREQUENCY last. */
static bool find_counters(const struct instance *instance)
{
    const struct jvm_layout *layout = instance->layout;
    struct jvm_state *state = instance->state;
    uint64_t start;

    return vmstructs_static(&layout->vm, instance->memory, VM_PERF_START, &start, sizeof(start)) &&
           perfdata_find(instance->memory, start, names, CLASS_COUNTERS, state->class_counters) &&
           (all_found(state) || !state->class_counters[FREQUENCY]);
}

static bool sample_counters(const struct instance *instance)
{
    struct jvm_state *state = instance->state;
    struct sink *sink = instance->sink;
    uint64_t value[CLASS_COUNTERS];

    for (int i = 0; i < CLASS_COUNTERS; i++) {
        if (!memory_u64(instance->memory, state->class_counters[i], &value[i]))
            return false;
    }
    sink_total(sink, METRIC_CLASS_LOADS, nullptr, value[LOADED] + value[SHARED_LOADED]);
    sink_total(sink, METRIC_CLASS_VERIFICATIONS, nullptr, value[VERIFIED]);
    if (value[FREQUENCY] != SECOND) {
        jvm_lacks(instance, jvm_unknown_layout, METRIC_CLASS_LOAD_TIME, METRIC_CLASS_VERIFY_TIME);
        return true;
    }

    /* The two are not read at one instant, and a total that fell would pass for a reset. */
    if (value[TIME] > value[INITIALIZER_TIME] + state->class_load_time)
        state->class_load_time = value[TIME] - value[INITIALIZER_TIME];
    sink_total(sink, METRIC_CLASS_LOAD_TIME, nullptr, state->class_load_time);
    sink_total(sink, METRIC_CLASS_VERIFY_TIME, nullptr, value[VERIFY_TIME]);
    return true;
}

bool classes_sample(const struct instance *instance)
{
    const struct jvm_layout *layout = instance->layout;
    uint8_t has_perf_data;

    if (!vmstructs_has(&layout->vm, VM_PERF_START, VM_USE_PERF_DATA))
        return true;
    if (!vmstructs_static(&layout->vm, instance->memory, VM_USE_PERF_DATA, &has_perf_data,
                          sizeof(has_perf_data)))
        return false;
    if (!has_perf_data) {
        jvm_lacks(instance, needs_perf_data, METRIC_CLASS_LOAD_TIME, METRIC_CLASS_VERIFY_TIME);
        if (!layout->probes_loads)
            jvm_lacks(instance, needs_perf_data, METRIC_CLASS_LOADS);
        if (!layout->probes_verifications)
            jvm_lacks(instance, needs_perf_data, METRIC_CLASS_VERIFICATIONS);
        return true;
    }

    sink_skip_group(instance->sink, GROUP_OTHER);
    if (!all_found(instance->state) && !find_counters(instance))
        jvm_lacks(instance, "the JVM's PerfData has no counters of classes", METRIC_CLASS_LOADS,
                  METRIC_CLASS_LOAD_TIME, METRIC_CLASS_VERIFICATIONS, METRIC_CLASS_VERIFY_TIME);
    return !all_found(instance->state) || sample_counters(instance);
}
