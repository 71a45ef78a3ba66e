/* Bytes freed, from the heap summaries that a collector's tracer gets before and after its work. */
#include <string.h>

#include "base/clock.h"
#include "runtime/jvm/jvm.h"

/* The arguments of GCTracer::report_gc_heap_summary. */
#define ARGUMENT_TRACER 0
#define ARGUMENT_WHEN 1
#define ARGUMENT_SUMMARY 2
#define WHEN_BEFORE 0
#define WHEN_AFTER 1

/*
 * A GCHeapSummary is a virtual table, the heap's start, committed end and reserved end, and the
 * bytes in use. The check is that the end is on a page boundary, and more than the bytes.
 */
#define SUMMARY_END_OFFSET 24
#define SUMMARY_USED_OFFSET 32
#define PAGE 4096

/* Far more collections than fit between two drains. */
#define ALIKE_MAX 65536

/* G1 has no memory manager for its concurrent cycles: this tracer is what counts and times them. */
#define G1_CYCLE_TRACER "G1OldTracer"

enum {
    LABEL_TRACER,
    LABEL_USED_BEFORE,
    LABEL_USED_AFTER,
    LABEL_HEAP_END,
};

/* Only those of collections that stop the application: no allocation then blurs the difference. */
static const struct {
    const char *class;
    const char *kind;
} tracers[] = {
    {"DefNewTracer", "young"},  {"ParNewTracer", "young"},   {"ParallelScavengeTracer", "young"},
    {"G1NewTracer", "young"},   {"SerialOldTracer", "full"}, {"ParallelOldTracer", "full"},
    {"G1FullGCTracer", "full"},
};

static struct site summary_site(enum site_action action, uint64_t when, int used_label)
{
    struct site site = {
        .action = action,
        .hook = HOOK_HEAP_CHANGE,
        .group = GROUP_GC,
        .when = operand_bits(operand_argument(ARGUMENT_WHEN), 0, UINT32_MAX),
        .equals = when,
        .key = operand_argument(ARGUMENT_TRACER),
    };

    site.label[used_label] =
        operand_load(operand_argument(ARGUMENT_SUMMARY), SUMMARY_USED_OFFSET, 8);
    return site;
}

void freed_plan(struct plan *plan, const struct jvm_layout *layout)
{
    uint64_t report = layout->symbols.of[SYMBOL_HEAP_SUMMARY].address;
    struct site begin = summary_site(SITE_BEGIN, WHEN_BEFORE, LABEL_USED_BEFORE);
    struct site end = summary_site(SITE_END, WHEN_AFTER, LABEL_USED_AFTER);

    end.label[LABEL_TRACER] = operand_load(operand_argument(ARGUMENT_TRACER), 0, 8);
    end.label[LABEL_HEAP_END] =
        operand_load(operand_argument(ARGUMENT_SUMMARY), SUMMARY_END_OFFSET, 8);

    /* Without VMStructs there is no telling whether the collector is a concurrent one. */
    const char *reason = vmstructs_has(&layout->vm, VM_HEAP)
                             ? jvm_probe_span(plan, report, &begin, report, &end)
                             : jvm_unknown_layout;

    jvm_declare(plan, GROUP_GC, "GCTracer::report_gc_heap_summary", reason, METRIC_GC_FREED_BYTES,
                METRIC_GC_THROUGHPUT, METRIC_GC_THROUGHPUT_AVERAGE);
}

static void record_freed(const struct instance *instance, const struct tally *tally,
                         const char *kind)
{
    struct jvm_state *state = instance->state;
    uint64_t before = tally->label[LABEL_USED_BEFORE];
    uint64_t after = tally->label[LABEL_USED_AFTER];
    uint64_t end = tally->label[LABEL_HEAP_END];

    if (end % PAGE || before >= end || after >= end) {
        state->odd_summary = true;
        return;
    }

    /* A collection that fails to promote can leave more in use than it found. */
    uint64_t freed = (before > after ? before - after : 0) * tally->count;

    sink_count(instance->sink, METRIC_GC_FREED_BYTES, kind, freed);
    sink_ratio(instance->sink, METRIC_GC_THROUGHPUT_AVERAGE, kind, freed, tally->sum);
    for (uint64_t i = 0; i < tally->count && i < ALIKE_MAX && tally->sum; i++)
        sink_observe(instance->sink, METRIC_GC_THROUGHPUT, kind,
                     (uint64_t)((unsigned __int128)freed * MILLISECOND / tally->sum));
}

void freed_record(const struct instance *instance, const struct tally *tally)
{
    const char *class = jvm_class(instance, tally->label[LABEL_TRACER]);

    if (!class || sink_is_preview(instance->sink))
        return;
    if (strcmp(class, G1_CYCLE_TRACER) == 0) {
        sink_count(instance->sink, METRIC_GC_COLLECTIONS, "concurrent", tally->count);
        sink_timer(instance->sink, METRIC_GC_DURATION, "concurrent", nullptr);
    }
    for (size_t i = 0; i < ARRAY_SIZE(tracers); i++) {
        if (strcmp(class, tracers[i].class) == 0)
            record_freed(instance, tally, tracers[i].kind);
    }
}

bool freed_sample(const struct instance *instance)
{
    const struct jvm_state *state = instance->state;

    if (state->collector->concurrent || state->odd_summary)
        jvm_lacks(instance,
                  state->odd_summary
                      ? jvm_unknown_layout
                      : "this collector frees memory while the application allocates",
                  METRIC_GC_FREED_BYTES, METRIC_GC_THROUGHPUT, METRIC_GC_THROUGHPUT_AVERAGE);
    return true;
}
