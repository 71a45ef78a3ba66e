/*
 * Safepoints, from the request to stop until the threads are let go. Those that the collector
 * asks for are the GC pauses, so its concurrent work can never be taken for one.
 */
#include <stdio.h>
#include <string.h>

#include "runtime/jvm/jvm.h"

enum {
    LABEL_OPERATION,
    LABEL_COUNTS_BEFORE,
    LABEL_COUNTS_AFTER,
    LABEL_CAUSES,
};

/*
 * CollectedHeap has four 32-bit fields in a row, of which VMStructs names the first: collections,
 * full collections, the cause now and the one before. The other three only describe a pause.
 */
#define HEAP_CAUSES_OFFSET 8
#define NO_CAUSE "No GC"

#define TAKES_A_LONG "synchronizedEl"

/* The arguments of hotspot:vmops__begin. */
#define OPERATION_NAME 0
#define OPERATION_MODE 2
#define MODE_NO_SAFEPOINT 1

/* Operations by how their names start. The first match counts. */
static const struct operation {
    const char *prefix;
    bool for_collector;
    bool collects;
} operations[] = {
    {"G1SendHeapRegion", false, false},
    {"ShenandoahSendHeapRegion", false, false},
    {"ShenandoahFullGC", true, true},
    {"ShenandoahDegeneratedGC", true, true},
    {"Shenandoah Full GC", true, true}, /* as the USDT probe spells them */
    {"Shenandoah Degenerated GC", true, true},
    {"GenCollectFullConcurrent", true, false},
    {"GenCollect", true, true},
    {"CollectForMetadataAllocation", true, true},
    {"G1", true, false},
    {"Parallel", true, false},
    {"Serial", true, false},
    {"Shenandoah", true, false},
    {"CGC_", true, false},
    {"CMS_", true, false},
    {"ZombieAll", false, false},
    {"Z", true, false},
    {"X", true, false},
    {"", false, false},
};

static const struct operation *operation_of(const char *name)
{
    const struct operation *operation = operations;

    while (strncmp(name, operation->prefix, strlen(operation->prefix)) != 0)
        operation++;
    return operation;
}

bool operation_collects(const char *name)
{
    return operation_of(name)->collects;
}

/*
 * A stripped JVM names the operation only in an event of its own, inside the safepoint. The clock
 * then keeps each event apart from the others, so that they come back in order.
 */
struct operand operation_label(const struct jvm_layout *layout)
{
    uint64_t current = layout->symbols.of[SYMBOL_OPERATION].address;

    return current ? operand_load(operand_load(operand_global(current), 0, 8), 0, 8)
                   : operand_clock();
}

const char *operation_name(const struct instance *instance, uint64_t label)
{
    const struct jvm_layout *layout = instance->layout;
    const struct jvm_state *state = instance->state;
    /* What later releases call the periodic safepoint that has no operation in earlier ones. */
    const char *none = "Cleanup";

    if (!layout->symbols.of[SYMBOL_OPERATION].address)
        return sink_is_preview(instance->sink) ? "unnamed" : state->operation ?: none;
    if (label == OPERAND_FAULT)
        return none;

    const char *class = jvm_class(instance, label);

    return class ? class + strlen("VM_") : "unnamed";
}

static bool probe_operations(struct plan *plan)
{
    struct site site = {
        .action = SITE_TIME,
        .hook = HOOK_OPERATION,
        .group = GROUP_GC,
        .when = operand_usdt(OPERATION_MODE),
        .equals = MODE_NO_SAFEPOINT,
        .unless = true,
        .value = operand_constant(0),
        .label = {operand_usdt(OPERATION_NAME), operand_clock()},
    };

    return plan_probe_usdt(plan, "hotspot", "vmops__begin", &site);
}

/* A JVM with a queue runs all that wait in one safepoint. A pause among them then names it. */
static const char *probe_queued_pauses(struct plan *plan, const struct jvm_symbols *symbols)
{
    struct site site = {
        .action = SITE_RELABEL,
        .hook = HOOK_SAFEPOINT,
        .group = GROUP_GC,
        .label[LABEL_OPERATION] = operand_load(operand_argument(0), 0, 8),
    };

    if (!symbols->of[SYMBOL_OPERATION_QUEUE].address)
        return nullptr;
    vector_each(pause, &symbols->cycle_pauses) {
        if (!plan_probe(plan, pause->range.start, &site))
            return jvm_unknown_layout;
    }
    return nullptr;
}

static const char *probe_safepoints(struct plan *plan, const struct jvm_layout *layout,
                                    uint64_t first, uint64_t last)
{
    const struct vmstructs *vm = &layout->vm;

    if (!vmstructs_has(vm, VM_HEAP, VM_HEAP_COLLECTIONS))
        return jvm_unknown_layout;

    struct operand heap = operand_load(operand_global(vm->at[VM_HEAP]), 0, 8);
    struct operand counts = operand_load(heap, vm->at[VM_HEAP_COLLECTIONS], 8);
    struct site begin = {.action = SITE_BEGIN, .hook = HOOK_SAFEPOINT, .group = GROUP_GC};
    struct site end = {.action = SITE_END, .hook = HOOK_SAFEPOINT, .group = GROUP_GC};

    begin.label[LABEL_OPERATION] = operation_label(layout);
    begin.label[LABEL_COUNTS_BEFORE] = counts;
    end.label[LABEL_COUNTS_AFTER] = counts;
    end.label[LABEL_CAUSES] =
        operand_load(heap, vm->at[VM_HEAP_COLLECTIONS] + HEAP_CAUSES_OFFSET, 8);

    const char *reason = jvm_probe_span(plan, first, &begin, last, &end);

    if (!reason && layout->symbols.of[SYMBOL_OPERATION].address)
        reason = probe_queued_pauses(plan, &layout->symbols);
    else if (!reason && !probe_operations(plan))
        reason = jvm_stripped;
    if (reason)
        plan_drop_hook(plan, HOOK_SAFEPOINT);
    return reason;
}

/* Later releases pass their own figure, in nanoseconds. */
static const char *probe_sync(struct plan *plan, uint64_t first, const struct symbol *reached)
{
    struct site begin = {.action = SITE_BEGIN, .hook = HOOK_SAFEPOINT_SYNC, .group = GROUP_GC};
    struct site end = {.action = SITE_END, .hook = HOOK_SAFEPOINT_SYNC, .group = GROUP_GC};

    if (!reached->name || !strstr(reached->name, TAKES_A_LONG))
        return jvm_probe_span(plan, first, &begin, reached->address, &end);
    end.action = SITE_TIME;
    end.value = operand_argument(0);
    return jvm_probe(plan, reached->address, &end);
}

void safepoints_plan(struct plan *plan, const struct jvm_layout *layout)
{
    const struct symbol *symbols = layout->symbols.of;
    uint64_t first = jvm_usdt_site(plan, "safepoint__begin");
    uint64_t last = jvm_usdt_site(plan, "safepoint__end");
    const char *source = "USDT hs_private:safepoint__begin to safepoint__end";

    if (!first || !last) {
        first = symbols[SYMBOL_SAFEPOINT_BEGIN].address;
        last = symbols[SYMBOL_SAFEPOINT_END].address;
        source = "RuntimeService::record_safepoint_begin to record_safepoint_end";
    }
    jvm_declare(plan, GROUP_GC, source, probe_safepoints(plan, layout, first, last),
                METRIC_GC_PAUSE, METRIC_GC_PAUSE_AVERAGE, METRIC_SAFEPOINT_PAUSE);
    jvm_declare(plan, GROUP_GC, "RuntimeService::record_safepoint_synchronized",
                probe_sync(plan, first, &symbols[SYMBOL_SAFEPOINT_REACHED]), METRIC_SAFEPOINT_SYNC);
}

/* The kind of collection that ran from start to end within the safepoint, or nullptr. */
static const char *collection_within(const struct jvm_state *state, const struct tally *tally)
{
    uint64_t changed = tally->label[LABEL_COUNTS_BEFORE] ^ tally->label[LABEL_COUNTS_AFTER];

    /* CMS's own thread raises the count of full ones alone, and during any safepoint. */
    if (!(uint32_t)changed || (state->collector && state->collector->concurrent))
        return nullptr;
    return changed >> 32 ? "full" : "young";
}

void safepoints_record(const struct instance *instance, const struct tally *tally)
{
    struct jvm_state *state = instance->state;
    struct sink *sink = instance->sink;
    const char *operation = operation_name(instance, tally->label[LABEL_OPERATION]);
    /* A heap dump collects first, and up to JDK 11 a collection may share another's safepoint. */
    const char *kind = collection_within(state, tally);

    if (!sink_is_preview(sink))
        state->operation = nullptr;
    if (!kind && !operation_of(operation)->for_collector) {
        sink_timer(sink, METRIC_SAFEPOINT_PAUSE, operation, operation);
        return;
    }

    const char *cause =
        cause_name(instance->layout, (uint32_t)(tally->label[LABEL_CAUSES] >> (kind ? 32 : 0)));
    char detail[128];

    if (cause && strcmp(cause, NO_CAUSE) != 0)
        snprintf(detail, sizeof(detail), "%s, %s", kind ?: operation, cause);
    else
        snprintf(detail, sizeof(detail), "%s", kind ?: operation);
    sink_timer(sink, METRIC_GC_PAUSE, nullptr, detail);
    sink_timer(sink, METRIC_SAFEPOINT_PAUSE, operation, nullptr);
    sink_ratio(sink, METRIC_GC_PAUSE_AVERAGE, nullptr, tally->sum, tally->count);
}

void safepoints_record_sync(const struct instance *instance, const struct tally *)
{
    sink_timer(instance->sink, METRIC_SAFEPOINT_SYNC, nullptr, nullptr);
}

void safepoints_record_operation(const struct instance *instance, const struct tally *tally)
{
    struct jvm_state *state = instance->state;
    const char *name = jvm_string(instance, tally->label[0]);

    /* Of several in one safepoint the first names it, unless a later one is the collector's. */
    if (name && !sink_is_preview(instance->sink) &&
        (!state->operation || operation_of(name)->for_collector))
        state->operation = name;
}
