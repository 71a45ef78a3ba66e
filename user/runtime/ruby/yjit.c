/* The counters of RubyVM::YJIT.runtime_stats, found by their names. */
#include <string.h>

#include "runtime/ruby/ruby.h"

#define FIRST_NAME "yjit_insns_count"
#define REASON_PREFIX "invalidate_"
#define NAME_SIZE 96

static const char source[] = "RubyVM::YJIT.runtime_stats, in memory";

static const struct {
    const char *name;
    int metric;
    const char *label;
} plain_counters[] = {
    {"compiled_iseq_count", METRIC_JIT_COMPILATIONS, "yjit"},
    {"compilation_failure", METRIC_JIT_FAILURES, "yjit"},
    {"compile_time_ns", METRIC_JIT_COMPILE_TIME, nullptr},
    {"compiled_block_count", METRIC_YJIT_COMPILED_BLOCKS, nullptr},
    {"code_gc_count", METRIC_YJIT_CODE_GCS, nullptr},
};

/* COUNTER_NAMES is an array of Rust strings, each a pointer and a length. */
static bool read_name(const struct image *image, uint64_t names, size_t index, char name[NAME_SIZE])
{
    uint64_t entry = names + index * 2 * sizeof(uint64_t);

    return ruby_text(image->binary, image_word(image, entry),
                     image_word(image, entry + sizeof(uint64_t)), name, NAME_SIZE);
}

/* Another array, of the counters that need no option, may start with the same name. */
static uint64_t find_names(const struct image *image, size_t count)
{
    char name[NAME_SIZE];

    for (uint64_t at = image->constants.start; image->words && at < image->constants.end;
         at += sizeof(uint64_t)) {
        if (image_word(image, at + sizeof(uint64_t)) == strlen(FIRST_NAME) &&
            read_name(image, at, 0, name) && strcmp(name, FIRST_NAME) == 0 &&
            read_name(image, at, count - 1, name))
            return at;
    }
    return 0;
}

struct landmarks {
    uint64_t too_long;
    uint64_t compile_time;
    uint64_t invalidation_count;
};

static void use_counter(struct study *study, size_t index, const char *name,
                        struct landmarks *landmarks)
{
    struct yjit_layout *yjit = &study->layout->yjit;
    uint64_t address = yjit->jit.counters.address + index * sizeof(uint64_t);

    for (size_t i = 0; i < ARRAY_SIZE(plain_counters); i++) {
        if (strcmp(name, plain_counters[i].name) == 0)
            jit_use(&yjit->jit, index, plain_counters[i].metric, plain_counters[i].label);
    }
    if (strncmp(name, REASON_PREFIX, strlen(REASON_PREFIX)) == 0)
        jit_use(&yjit->jit, index, METRIC_JIT_INVALIDATIONS, name + strlen(REASON_PREFIX));
    else if (strcmp(name, "code_gc_count") == 0)
        yjit->code_gc_index = index;
    else if (strcmp(name, "iseq_too_long") == 0)
        landmarks->too_long = address;
    else if (strcmp(name, "compile_time_ns") == 0)
        landmarks->compile_time = address;
    else if (strcmp(name, "invalidation_count") == 0)
        landmarks->invalidation_count = address;
}

bool yjit_plan(struct study *study)
{
    struct yjit_layout *yjit = &study->layout->yjit;
    struct landmarks landmarks = {};
    struct counter_table tables[2];
    struct plan *plan = study->plan;
    char name[NAME_SIZE];

    if (!jit_find_tables(study, study->symbol[SYMBOL_YJIT_RESET_STATS],
                         study->symbol[SYMBOL_YJIT_STATS_ENABLED], &yjit->jit, tables) ||
        tables[0].count > study->layout->interpreter.opcode_count)
        return false;
    yjit->exits = tables[0];
    yjit->jit.counters = tables[1];

    uint64_t names = find_names(&study->image, yjit->jit.counters.count);

    for (size_t i = 0; i < yjit->jit.counters.count; i++) {
        if (!read_name(&study->image, names, i, name))
            return false;
        use_counter(study, i, name, &landmarks);
    }

    /* Rust may reorder fields. It has not, if a late counter is where its name says. */
    if (!trace_search(&study->image, study->symbol[SYMBOL_YJIT_ENTRY_POINT], trace_uses_variable,
                      &landmarks.too_long))
        return false;

    plan_lacks(plan, METRIC_JIT_FAILURES, "this version of YJIT does not count them");
    vector_each(use, &yjit->jit.uses)
        plan_memory_gives(plan, use->metric, source);
    if (study->layout->interpreter.insns_count)
        plan_memory_gives(plan, METRIC_YJIT_RATIO, source);
    else
        plan_lacks(plan, METRIC_YJIT_RATIO,
                   "this build does not count interpreted instructions; try --cpu-share");

    plan_memory_gives(plan, METRIC_JIT_EXITS, source);
    yjit_memory_plan(study);
    yjit->has_exit_probes = exits_plan(study);
    yjit_probes_plan(study, landmarks.compile_time, landmarks.invalidation_count);
    return true;
}

static bool sample_stats(const struct instance *instance, bool was_reset)
{
    const struct ruby_layout *layout = instance->layout;
    struct ruby_state *state = instance->state;
    uint64_t exits[COUNTERS_MAX];
    uint64_t exit_count = 0;
    uint64_t interpreted;

    if (!ruby_read(instance, layout->yjit.exits.address, exits,
                   layout->yjit.exits.count * sizeof(exits[0])))
        return false;
    jit_accumulate(&state->exits, exits, layout->yjit.exits.count, was_reset);
    for (size_t i = 0; i < layout->yjit.exits.count; i++) {
        exit_count += state->exits.total[i];
        if (state->exits.total[i])
            sink_total(instance->sink, METRIC_JIT_EXITS, layout->interpreter.opcode[i],
                       state->exits.total[i]);
    }
    if (was_reset)
        sink_mark_estimated(instance->sink, METRIC_JIT_EXITS);
    if (!layout->interpreter.insns_count)
        return true;
    if (!ruby_read(instance, layout->interpreter.insns_count, &interpreted, sizeof(interpreted)))
        return false;

    /* An instruction counts as YJIT's when it starts, and is taken back if it then exits. */
    uint64_t started = state->counters.total[0];

    if (started > exit_count && started - exit_count > state->retired_in_yjit)
        state->retired_in_yjit = started - exit_count;
    sink_ratio_total(instance->sink, METRIC_YJIT_RATIO, nullptr, state->retired_in_yjit,
                     state->retired_in_yjit + interpreted);
    return true;
}

bool yjit_sample(const struct instance *instance)
{
    const struct ruby_layout *layout = instance->layout;
    const struct yjit_layout *yjit = &layout->yjit;
    struct ruby_state *state = instance->state;
    bool has_stats;
    bool was_reset;

    if (!jit_read(instance, &yjit->jit, &has_stats, &was_reset))
        return false;
    yjit_memory_sample(instance);

    bool can_probe = yjit->has_exit_probes && state->outlined_code;

    if (has_stats || !can_probe)
        sink_skip_group(instance->sink, GROUP_EXITS);
    if (has_stats)
        return sample_stats(instance, was_reset);
    if (layout->interpreter.insns_count)
        sink_lacks(instance->sink, METRIC_YJIT_RATIO, "needs --yjit-stats; try --cpu-share");
    if (!can_probe)
        sink_lacks(instance->sink, METRIC_JIT_EXITS,
                   "needs --yjit-stats, since this build's exit paths are not recognised");
    else if (state->missed_exits)
        sink_lacks(instance->sink, METRIC_JIT_EXITS, "YJIT has only just been turned on");
    state->missed_exits = false;
    return true;
}
