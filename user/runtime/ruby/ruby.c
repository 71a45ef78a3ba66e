/*
 * CRuby. Its collector and its JITs keep exact counts in memory, which are read at each tick;
 * probes add what no counter holds. All is found from exported functions, so stripping hides
 * little.
 */
#include "runtime/ruby/ruby.h"

#include <stdio.h>
#include <string.h>

#define SERIES_PART_MAX 99

bool ruby_evaluate(const struct instance *instance, struct operand operand, uint64_t *value)
{
    *value = memory_bias(instance->memory) + operand.offset[0];
    for (int i = 1; i <= operand.loads; i++) {
        uint64_t loaded = 0;

        /* The runtime has not yet made what the pointer will lead to. */
        if (i > 1 && *value == (uint64_t)operand.offset[i - 1]) {
            *value = 0;
            return true;
        }
        if (!memory_read(instance->memory, *value, &loaded,
                         i == operand.loads ? operand.size : sizeof(loaded)))
            return false;
        *value = loaded + operand.offset[i];
    }
    return true;
}

bool ruby_read(const struct instance *instance, uint64_t global, void *buffer, size_t size)
{
    return memory_read(instance->memory, memory_bias(instance->memory) + global, buffer, size);
}

void ruby_lacks(const struct instance *instance, const int *metrics, size_t count,
                const char *reason)
{
    for (size_t i = 0; i < count; i++)
        sink_lacks(instance->sink, metrics[i], reason);
}

bool ruby_text(const struct binary *binary, uint64_t address, uint64_t length, char *text,
               size_t size)
{
    const char *bytes = binary_bytes(binary, address, length);

    if (!bytes || !length || length >= size)
        return false;
    memcpy(text, bytes, length);
    text[length] = '\0';
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_") == length;
}

static void find_symbols(struct study *study)
{
    static const char *const names[] = {
#define SYMBOL(id, name) name,
#include "runtime/ruby/symbols.def"
#undef SYMBOL
    };
    struct symbol found[SYMBOL_COUNT];

    binary_find_symbols(study->plan->binary, names, SYMBOL_COUNT, found);
    for (int i = 0; i < SYMBOL_COUNT; i++)
        study->symbol[i] = found[i].address;
}

static void read_version(struct study *study)
{
    const char *version = binary_string(study->plan->binary, study->symbol[SYMBOL_VERSION]);
    char *rest;

    if (!study->symbol[SYMBOL_VERSION] || !version)
        return;
    snprintf(study->plan->version, sizeof(study->plan->version), "%.*s",
             (int)strspn(version, "0123456789."), version);

    unsigned long major = strtoul(version, &rest, 10);
    unsigned long minor = *rest == '.' ? strtoul(rest + 1, nullptr, 10) : 0;

    if (major <= SERIES_PART_MAX && minor <= SERIES_PART_MAX)
        study->layout->series = (int)RUBY_SERIES(major, minor);
}

static bool plan_ruby(struct plan *plan, void *layout, struct memory *)
{
    struct study study = {.plan = plan, .layout = layout};

    find_symbols(&study);
    image_open(&study.image, plan->binary);
    read_version(&study);
    heap_plan(&study);
    pauses_plan(&study);
    interpreter_plan(&study);
    method_plan(&study);
    jit_plan(&study);
    cpu_share_plan(&study);
    function_free(&study.interpreter);
    image_close(&study.image);
    return true;
}

static void free_layout(void *pointer)
{
    struct ruby_layout *layout = pointer;

    jit_free(&layout->yjit.jit);
    jit_free(&layout->zjit);
}

static void record(const struct instance *instance, const struct tally *tally)
{
    switch ((enum ruby_hook)tally->hook) {
    case HOOK_PAUSE:
    case HOOK_COLLECTION:
        pauses_record(instance, tally);
        break;
    case HOOK_MARKING:
        sink_count(instance->sink, METRIC_RUBY_MARKING_TIME, nullptr, tally->sum);
        break;
    case HOOK_SWEEPING:
        sink_count(instance->sink, METRIC_RUBY_SWEEPING_TIME, nullptr, tally->sum);
        break;
    case HOOK_COMPILE:
        yjit_record_compile(instance, tally);
        break;
    case HOOK_INVALIDATION:
        yjit_record_invalidation(instance, tally);
        break;
    case HOOK_EXIT:
        exits_record(instance, tally);
        break;
    case HOOK_SAMPLE:
        cpu_share_record(instance, tally);
        break;
    }
}

static bool sample(const struct instance *instance)
{
    struct ruby_state *state = instance->state;

    state->has_regions = false;
    return heap_sample(instance) && jit_sample(instance);
}

const struct runtime ruby_runtime = {
    .name = "ruby",
    .marker = "rb_iseq_eval",
    .shutdown = "ruby_vm_destruct",
    .layout_size = sizeof(struct ruby_layout),
    .state_size = sizeof(struct ruby_state),
    .plan = plan_ruby,
    .free_layout = free_layout,
    .record = record,
    .sample = sample,
};
