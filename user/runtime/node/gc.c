/* V8's collections, and the steps of incremental marking that lead up to a full one. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/node/node.h"

enum {
    LABEL_COLLECTOR,
    LABEL_CAUSE,
    LABEL_SIZE_BEFORE,
    LABEL_SIZE_AFTER,
};

/* In GarbageCollector. The others, the scavenger and minor mark-sweep, collect the young. */
#define MARK_COMPACTOR 1

/* GarbageCollectionReason. V8 records these numbers in histograms, so it only ever appends. */
static const char *const causes[] = {
    "unknown",
    "allocation failure",
    "allocation limit",
    "context disposal",
    "counters extension",
    "debugger",
    "deserialize",
    "external memory pressure",
    "finalize incremental marking via stack guard",
    "finalize incremental marking via task",
    "full hash-table",
    "heap profiler",
    "task",
    "last resort",
    "low memory notification",
    "make heap iterable",
    "memory pressure",
    "memory reducer",
    "runtime",
    "sampling profiler",
    "snapshot creator",
    "testing",
    "external finalize",
    "global allocation limit",
    "measure memory",
    "background allocation failure",
    "finalize concurrent MinorMS",
    "CppHeap allocation failure",
    "frozen",
    "idle context disposal",
    "finalize MinorMS for major GC",
};

/* The one field of the GCTracer in which a function saves the size of the heap's objects. */
static bool find_size_field(const struct v8 *v8, enum v8_function function, struct operand *field)
{
    field_uses uses = {};
    int found = 0;

    v8_field_uses(v8, function, &uses);
    vector_each(use, &uses) {
        if (use->stored == sizeof(uint64_t) && use->callee == V8_SIZE_OF_OBJECTS) {
            *field = operand_load(operand_argument(0), use->offset, use->stored);
            found++;
        }
    }
    vector_free(&uses);
    return found == 1;
}

static bool probe_collections(struct plan *plan, const struct v8 *v8, struct node_layout *layout)
{
    struct site begin = {.action = SITE_BEGIN, .hook = HOOK_COLLECTION, .group = GROUP_GC};
    struct site end = {.action = SITE_END, .hook = HOOK_COLLECTION, .group = GROUP_GC};
    struct operand before;
    struct operand after;

    begin.label[LABEL_COLLECTOR] = node_enum_argument(1, sizeof(int));
    begin.label[LABEL_CAUSE] = node_enum_argument(2, sizeof(int));
    layout->has_heap_sizes = find_size_field(v8, V8_START_IN_SAFEPOINT, &before) &&
                             find_size_field(v8, V8_STOP_IN_SAFEPOINT, &after);
    if (layout->has_heap_sizes) {
        end.label[LABEL_SIZE_BEFORE] = before;
        end.label[LABEL_SIZE_AFTER] = after;
    }
    /* StartObservablePause comes microseconds earlier, but a probe there has to be stepped. */
    return node_probe(plan, v8, V8_COLLECT, begin) && node_probe(plan, v8, V8_STOP_PAUSE, end);
}

/* In a group of their own, so that a storm of steps never makes the collections an estimate. */
static bool probe_marking_steps(struct plan *plan, const struct v8 *v8)
{
    struct site begin = {.action = SITE_BEGIN, .hook = HOOK_MARKING_STEP, .group = GROUP_OTHER};
    struct site end = {.action = SITE_END, .hook = HOOK_MARKING_STEP, .group = GROUP_OTHER};

    return node_probe(plan, v8, V8_MARKING_STEP, begin) &&
           node_probe(plan, v8, V8_ADD_MARKING_STEP, end);
}

void node_plan_gc(struct plan *plan, const struct v8 *v8, struct node_layout *layout)
{
    static const char collection[] = "Heap::PerformGarbageCollection";
    static const char pause[] = "Heap::PerformGarbageCollection and IncrementalMarking::Step";
    bool has_collections = probe_collections(plan, v8, layout);

    layout->has_pauses = has_collections && probe_marking_steps(plan, v8);
    if (!has_collections)
        plan_drop_hook(plan, HOOK_COLLECTION);
    if (!layout->has_pauses)
        plan_drop_hook(plan, HOOK_MARKING_STEP);

    const char *no_counts = has_collections ? nullptr : NODE_NO_SYMBOLS;
    const char *no_pauses = layout->has_pauses ? nullptr : NODE_NO_SYMBOLS;
    const char *no_sizes = no_counts || layout->has_heap_sizes ? no_counts : NODE_UNKNOWN_LAYOUT;

    node_declare(plan, GROUP_GC, METRIC_GC_COLLECTIONS, collection, no_counts);
    node_declare(plan, GROUP_GC, METRIC_GC_CAUSES, collection, no_counts);
    node_declare(plan, GROUP_GC, METRIC_GC_FREED_BYTES, "GCTracer::StopObservablePause", no_sizes);
    node_declare(plan, GROUP_GC, METRIC_GC_PAUSE, pause, no_pauses);
    node_declare(plan, GROUP_GC, METRIC_V8_GC_PAUSE, pause, no_pauses);
    node_declare(plan, GROUP_OTHER, METRIC_GC_PAUSE, pause, no_pauses);
    node_declare(plan, GROUP_OTHER, METRIC_V8_GC_PAUSE, pause, no_pauses);
}

static void record_pause(struct sink *sink, const char *kind, const char *detail)
{
    sink_timer(sink, METRIC_GC_PAUSE, nullptr, detail);
    sink_timer(sink, METRIC_V8_GC_PAUSE, kind, nullptr);
}

void node_record_marking_step(const struct instance *instance)
{
    record_pause(instance->sink, "marking", "incremental marking step");
}

void node_record_collection(const struct instance *instance, const struct tally *tally)
{
    const struct node_layout *layout = instance->layout;
    const char *kind = tally->label[LABEL_COLLECTOR] == MARK_COMPACTOR ? "full" : "young";
    uint64_t number = tally->label[LABEL_CAUSE];
    uint64_t before = tally->label[LABEL_SIZE_BEFORE];
    uint64_t after = tally->label[LABEL_SIZE_AFTER];
    char unnamed[32];
    char detail[80];

    snprintf(unnamed, sizeof(unnamed), "cause %" PRIu64, number);

    const char *cause = number < ARRAY_SIZE(causes) ? causes[number] : unnamed;

    snprintf(detail, sizeof(detail), "%s, %s", kind, cause);
    sink_count(instance->sink, METRIC_GC_COLLECTIONS, kind, tally->count);
    sink_count(instance->sink, METRIC_GC_CAUSES, cause, tally->count);
    if (layout->has_pauses)
        record_pause(instance->sink, kind, detail);
    /* Moving objects can leave the heap a little larger than it was. */
    if (layout->has_heap_sizes && before != OPERAND_FAULT && before > after)
        sink_count(instance->sink, METRIC_GC_FREED_BYTES, kind, (before - after) * tally->count);
}
