/* The counters of RubyVM::ZJIT.stats, found by their names. */
#include <string.h>

#include "runtime/ruby/ruby.h"

#define FIRST_NAME "compiled_iseq_count"
#define EXIT_PREFIX "exit_"
#define NAME_SIZE 96
#define SWITCH_STEPS_MAX 8
/* Rust returns a string's length where C would pass a third argument. */
#define LENGTH_REGISTER 2

static const struct {
    const char *name;
    int metric;
    const char *label;
} plain_counters[] = {
    {FIRST_NAME, METRIC_JIT_COMPILATIONS, "zjit"},
    {"failed_iseq_count", METRIC_JIT_FAILURES, "zjit"},
    {"compile_time_ns", METRIC_JIT_COMPILE_TIME, nullptr},
    {"profile_time_ns", METRIC_ZJIT_PROFILE_TIME, nullptr},
    {"gc_time_ns", METRIC_ZJIT_GC_TIME, nullptr},
    {"invalidation_time_ns", METRIC_ZJIT_INVALIDATION_TIME, nullptr},
};

/* Counter::name() is a switch: a table of distances to cases that each return a string. */
static bool read_name(const struct image *image, uint64_t table, size_t index, char name[NAME_SIZE])
{
    int32_t distance;
    const void *entry =
        binary_bytes(image->binary, table + index * sizeof(distance), sizeof(distance));

    if (!entry)
        return false;
    memcpy(&distance, entry, sizeof(distance));
    trace_each(trace, image, table + distance) {
        if (trace.insn.kind >= INSN_CALL || trace.steps > SWITCH_STEPS_MAX)
            return ruby_text(image->binary, operand_fixed(trace.registers[register_result]),
                             operand_fixed(trace_argument(&trace, LENGTH_REGISTER)), name,
                             NAME_SIZE);
    }
    return false;
}

static bool notes_names(const struct trace *caller, void *context)
{
    uint64_t *table = context;
    char name[NAME_SIZE];

    if (caller->insn.kind != INSN_CALL)
        return false;
    trace_each(trace, caller->image, trace_target(caller)) {
        if (trace.insn.kind == INSN_ADDRESS) {
            *table = trace.insn.src.value;
            return read_name(trace.image, *table, 0, name) && strcmp(name, FIRST_NAME) == 0;
        }
        if (trace.steps > SWITCH_STEPS_MAX)
            break;
    }
    return false;
}

bool zjit_plan(struct study *study)
{
    struct jit_layout *zjit = &study->layout->zjit;
    struct counter_table tables[2];
    char name[NAME_SIZE];
    uint64_t names;

    if (!jit_find_tables(study, study->symbol[SYMBOL_ZJIT_RESET_STATS],
                         study->symbol[SYMBOL_ZJIT_STATS_ENABLED], zjit, tables) ||
        !trace_search(&study->image, study->symbol[SYMBOL_ZJIT_STATS], notes_names, &names))
        return false;
    zjit->counters = tables[0];
    for (size_t i = 0; i < zjit->counters.count; i++) {
        if (!read_name(&study->image, names, i, name))
            return false;
        for (size_t j = 0; j < ARRAY_SIZE(plain_counters); j++) {
            if (strcmp(name, plain_counters[j].name) == 0)
                jit_use(zjit, i, plain_counters[j].metric, plain_counters[j].label);
        }
        if (strncmp(name, EXIT_PREFIX, strlen(EXIT_PREFIX)) == 0)
            jit_use(zjit, i, METRIC_JIT_EXITS, name + strlen(EXIT_PREFIX));
    }
    return true;
}

bool zjit_sample(const struct instance *instance)
{
    static const int uncounted[] = {METRIC_JIT_COMPILE, METRIC_JIT_INVALIDATIONS};
    const struct ruby_layout *layout = instance->layout;
    bool has_stats;
    bool was_reset;

    if (!jit_read(instance, &layout->zjit, &has_stats, &was_reset))
        return false;
    ruby_lacks(instance, uncounted, ARRAY_SIZE(uncounted), "ZJIT keeps only the total time");
    if (!has_stats)
        sink_lacks(instance->sink, METRIC_JIT_EXITS, "needs --zjit-stats");
    return true;
}
