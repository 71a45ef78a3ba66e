/* Collections, as counted by the memory managers behind the GarbageCollectorMXBeans. */
#include <string.h>

#include "runtime/jvm/jvm.h"

/* The arguments of GCMemoryManager::gc_begin and gc_end. */
#define ARGUMENT_MANAGER 0
#define ARGUMENT_STARTS 1
#define ARGUMENT_COMPLETES 4
#define ARGUMENT_CAUSE 5

/* After the virtual table, ten pools and their count. Leading to a known name is the check. */
#define MANAGER_NAME_OFFSET 96
/* JDK 8 has a virtual name() instead, among this many first virtual functions. */
#define MANAGER_VIRTUALS_MAX 8

enum {
    LABEL_MANAGER,
    LABEL_CAUSE,
    LABEL_OPERATION,
    LABEL_CLOCK, /* keeps each event apart from the others, so that they come back in order */
};

static const char concurrent[] = "concurrent";

static const struct manager {
    const char *name;
    const char *kind; /* nullptr for one that counts the pauses of a concurrent cycle */
} managers[] = {
    {"Copy", "young"},
    {"ParNew", "young"},
    {"PS Scavenge", "young"},
    {"G1 Young Generation", "young"},
    {"MarkSweepCompact", "full"},
    {"PS MarkSweep", "full"},
    {"G1 Old Generation", "full"},
    {"ConcurrentMarkSweep", concurrent},
    {"ZGC", concurrent},
    {"ZGC Cycles", concurrent},
    {"ZGC Minor Cycles", concurrent},
    {"ZGC Major Cycles", concurrent},
    {"Shenandoah Cycles", concurrent},
    {"G1 Concurrent GC", nullptr},
    {"ZGC Pauses", nullptr},
    {"ZGC Minor Pauses", nullptr},
    {"ZGC Major Pauses", nullptr},
    {"Shenandoah Pauses", nullptr},
};

static const struct manager *manager_named(const char *name)
{
    for (size_t i = 0; name && i < ARRAY_SIZE(managers); i++) {
        if (strcmp(name, managers[i].name) == 0)
            return &managers[i];
    }
    return nullptr;
}

static const struct manager *manager_by_vtable(const struct binary *binary, uint64_t vtable)
{
    const struct manager *manager = nullptr;

    for (int i = 0; i < MANAGER_VIRTUALS_MAX && !manager; i++) {
        uint64_t function;
        const void *slot = binary_bytes(binary, vtable + i * sizeof(function), sizeof(function));

        if (!slot)
            break;
        memcpy(&function, slot, sizeof(function));
        manager = manager_named(jvm_returned_string(binary, function));
    }
    return manager;
}

static const struct manager *manager_of(const struct instance *instance, const struct tally *tally)
{
    const struct jvm_layout *layout = instance->layout;
    uint64_t label = tally->label[LABEL_MANAGER];

    if (layout->is_jdk8)
        return manager_by_vtable(instance->binary, label - memory_bias(instance->memory));
    return manager_named(jvm_string(instance, label));
}

static struct site manager_site(const struct jvm_layout *layout, enum site_action action,
                                enum jvm_hook hook, unsigned condition)
{
    struct operand manager = operand_argument(ARGUMENT_MANAGER);

    return (struct site){
        .action = action,
        .hook = hook,
        .group = GROUP_GC,
        .when = operand_bits(operand_argument(condition), 0, UINT8_MAX),
        .unless = true,
        .key = manager,
        .label[LABEL_MANAGER] = operand_load(manager, layout->is_jdk8 ? 0 : MANAGER_NAME_OFFSET, 8),
        .label[LABEL_CLOCK] = operand_clock(),
    };
}

void collections_plan(struct plan *plan, const struct jvm_layout *layout)
{
    uint64_t first = jvm_function(plan, layout, "mem__pool__gc__begin", SYMBOL_GC_BEGIN);
    uint64_t last = jvm_function(plan, layout, "mem__pool__gc__end", SYMBOL_GC_END);
    struct site begin = manager_site(layout, SITE_BEGIN, HOOK_COLLECTION, ARGUMENT_STARTS);
    struct site end = manager_site(layout, SITE_END, HOOK_COLLECTION, ARGUMENT_COMPLETES);
    /* Apart from the span, so that a collection that began before jitstat did is counted too. */
    struct site done = manager_site(layout, SITE_TIME, HOOK_COLLECTED, ARGUMENT_COMPLETES);

    done.value = operand_constant(0);
    done.label[LABEL_CAUSE] = operand_bits(operand_argument(ARGUMENT_CAUSE), 0, UINT32_MAX);
    done.label[LABEL_OPERATION] = end.label[LABEL_OPERATION] = operation_label(layout);

    const char *source = "GCMemoryManager::gc_end";
    const char *reason = jvm_probe(plan, last, &done);
    const char *unnamed =
        layout->symbols.of[SYMBOL_CAUSE_NAME].address ? jvm_unknown_layout : jvm_stripped;

    jvm_declare(plan, GROUP_GC, source, reason, METRIC_GC_COLLECTIONS);
    jvm_declare(plan, GROUP_GC, source, layout->causes[0] ? reason : unnamed, METRIC_GC_CAUSES);
    jvm_declare(plan, GROUP_GC, "GCMemoryManager::gc_begin to gc_end",
                jvm_probe_span(plan, first, &begin, last, &end), METRIC_GC_DURATION);
}

/*
 * A concurrent collector that falls behind finishes its cycle in one pause. CMS ends the cycle in
 * that pause; Shenandoah ends the pause first. Each hook keeps its own note of that, because the
 * two events of one cycle come in either order.
 */
static const char *kind_of(const struct instance *instance, const struct tally *tally,
                           const struct manager *manager, bool *stopped)
{
    if (manager->kind && manager->kind != concurrent)
        return manager->kind;

    *stopped |= operation_collects(operation_name(instance, tally->label[LABEL_OPERATION]));
    if (!manager->kind)
        return nullptr;

    const char *kind = *stopped ? "full" : concurrent;

    *stopped = false;
    return kind;
}

void collections_record(const struct instance *instance, const struct tally *tally)
{
    const struct jvm_layout *layout = instance->layout;
    struct jvm_state *state = instance->state;
    const struct manager *manager = manager_of(instance, tally);

    if (sink_is_preview(instance->sink))
        return;
    state->odd_manager |= !manager;

    const char *kind =
        manager ? kind_of(instance, tally, manager, &state->counted_stopped) : nullptr;

    if (!kind)
        return;
    sink_count(instance->sink, METRIC_GC_COLLECTIONS, kind, tally->count);
    if (layout->causes[0])
        sink_count(instance->sink, METRIC_GC_CAUSES, cause_name(layout, tally->label[LABEL_CAUSE]),
                   tally->count);
}

void collections_record_duration(const struct instance *instance, const struct tally *tally)
{
    struct jvm_state *state = instance->state;
    const struct manager *manager = manager_of(instance, tally);

    if (!manager || sink_is_preview(instance->sink))
        return;

    const char *kind = kind_of(instance, tally, manager, &state->timed_stopped);

    if (kind)
        sink_timer(instance->sink, METRIC_GC_DURATION, kind, nullptr);
}

bool collections_sample(const struct instance *instance)
{
    const struct jvm_state *state = instance->state;

    if (state->odd_manager)
        jvm_lacks(instance, "the collector has a memory manager that jitstat does not know",
                  METRIC_GC_COLLECTIONS, METRIC_GC_CAUSES, METRIC_GC_DURATION);
    return true;
}
