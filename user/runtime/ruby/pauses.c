/*
 * Pauses: the collector sets during_gc when it stops the program, and clears it when it lets go.
 * That covers each step of incremental marking and lazy sweeping as well as whole collections.
 */
#include <stdio.h>

#include "probe/slide.h"
#include "runtime/ruby/ruby.h"

#define DURING_GC (1 << DURING_GC_BIT)
#define MODE_MASK 3
#define MODE_IDLE 0
#define MODE_MARKING 1
/* Since 3.4 a collection with a reason to be full can be young, and then this flag says so. */
#define DURING_MINOR_GC (1 << 10)
#define OPTIONAL_FULL_SERIES RUBY_SERIES(3, 4)

/* RUBY_INTERNAL_EVENT_GC_EXIT, of Ruby's public interface. */
#define EVENT_GC_EXIT 0x4000000
/* How many instructions may lie between two that belong together. */
#define NEARBY 16

/* Bits of GC.latest_gc_info. */
#define MAJOR_REASONS 0xff

enum {
    LABEL_PARITY_BEFORE, /* of the count of collections, which changes when one starts */
    LABEL_PARITY_AFTER,
    LABEL_INFO,
    LABEL_KEPT_YOUNG,
};

/* A request comes first, whatever else was due. Force is last, since it repeats another cause. */
static const struct {
    uint32_t bit;
    const char *name;
} causes[] = {
    {0x400, "method"},   {0x800, "capi"},   {0x1, "nofree"},   {0x2, "oldgen"},    {0x4, "shady"},
    {0x20, "oldmalloc"}, {0x100, "newobj"}, {0x200, "malloc"}, {0x1000, "stress"}, {0x8, "force"},
};

struct edges {
    address_list begins;
    address_list ends;
    bool ends_at_unlock;
};

static bool is_near(const struct function *function, const struct insn *from, const struct insn *to)
{
    return to && to - from < NEARBY && to < function->insns.items + function->insns.count;
}

/* Code that only suspends the flag, to allocate during a collection, fires no event. */
static bool fires_exit_event(const struct function *function)
{
    vector_each(insn, &function->insns) {
        if (insn_applies(insn, INSN_MOVE, EVENT_GC_EXIT))
            return true;
    }
    return false;
}

/* The flag is checked to be clear before it is set, and that branch is cheap to probe. */
static bool guards_setting(const struct function *function, const struct insn *branch)
{
    if (!insn_applies(branch - 1, INSN_TEST, DURING_GC) ||
        (branch->kind != INSN_BRANCH_EQUAL && branch->kind != INSN_BRANCH_UNEQUAL))
        return false;

    const struct insn *clear =
        branch->kind == INSN_BRANCH_EQUAL ? function_insn(function, branch->dst.value) : branch + 1;

    for (const struct insn *insn = clear; is_near(function, clear, insn) && insn->kind <= INSN_CALL;
         insn++) {
        if (insn_applies(insn, INSN_OR, DURING_GC))
            return true;
    }
    return false;
}

/* 3.4 goes from the flag to rb_gc_vm_unlock() past no instruction that is cheap to probe. */
static bool leads_to_unlock(const struct study *study, uint64_t address)
{
    trace_each(trace, &study->image, address) {
        if (trace.insn.kind >= INSN_CALL)
            return study->symbol[SYMBOL_GC_UNLOCK] &&
                   trace_target(&trace) == study->symbol[SYMBOL_GC_UNLOCK];
    }
    return false;
}

/* Slides with no operands, since the store to the flag changes nothing that the labels hold. */
static uint64_t cheap_end(const struct binary *binary, const struct function *function,
                          uint64_t clear)
{
    return slide(binary, function, function_insn(function, clear), &(struct site){})->address;
}

static void find_edges(const struct study *study, struct edges *edges)
{
    const struct binary *binary = study->plan->binary;
    const struct function *function = nullptr;
    address_list clears = {};
    bool pauses = false;

    code_find_field_writes(binary, INSN_AND, study->layout->heap.flags, ~DURING_GC, &clears);
    vector_each(clear, &clears) {
        if (!function || !range_has(function->range, *clear)) {
            size_t before = edges->begins.count;

            function = plan_function(study->plan, *clear);
            if (fires_exit_event(function)) {
                for (size_t i = 1; i < function->insns.count; i++) {
                    if (guards_setting(function, &function->insns.items[i]))
                        *vector_push(&edges->begins) = function->insns.items[i].address;
                }
            }
            pauses = edges->begins.count > before;
        }
        if (pauses && leads_to_unlock(study, *clear))
            edges->ends_at_unlock = true;
        else if (pauses)
            *vector_push(&edges->ends) = cheap_end(binary, function, *clear);
    }
    vector_free(&clears);
}

static bool probe_each(struct plan *plan, const address_list *addresses, const struct site *site)
{
    vector_each(address, addresses) {
        if (!plan_probe(plan, *address, site))
            return false;
    }
    return true;
}

/* Makes a site act only while the bits of the flags in `mask` are as in `value`. */
static struct site only_if(const struct heap_layout *heap, struct site site, uint8_t mask,
                           uint8_t value)
{
    site.when = operand_bits(heap_field(heap, heap->flags, 1), 0, site.when.mask | mask);
    site.equals |= value;
    return site;
}

/* The lock is also let go within a pause, and outside any, when no span is open. */
static bool probe_ends(const struct study *study, const struct edges *edges, struct site end)
{
    struct site at_unlock = only_if(&study->layout->heap, end, DURING_GC, 0);

    return probe_each(study->plan, &edges->ends, &end) &&
           (!edges->ends_at_unlock ||
            plan_probe(study->plan, study->symbol[SYMBOL_GC_UNLOCK], &at_unlock));
}

static bool probe_pauses(const struct study *study, const struct edges *edges)
{
    const struct heap_layout *heap = &study->layout->heap;
    struct operand parity = operand_bits(heap_field(heap, heap->count, 1), 0, 1);
    struct site begin = {
        .action = SITE_BEGIN,
        .hook = HOOK_PAUSE,
        .group = GROUP_GC,
        .label[LABEL_PARITY_BEFORE] = parity,
    };
    struct site end = {
        .action = SITE_END,
        .hook = HOOK_PAUSE,
        .group = GROUP_GC,
        .label[LABEL_PARITY_AFTER] = parity,
        .label[LABEL_INFO] = heap_latest_info(heap),
    };

    if (study->layout->series >= OPTIONAL_FULL_SERIES)
        end.label[LABEL_KEPT_YOUNG] =
            operand_bits(heap_field(heap, heap->flags, 2), 0, DURING_MINOR_GC);

    /* To start, to continue and to finish a collection. With fewer, some pauses would be missed. */
    if (edges->begins.count < 3 || !probe_each(study->plan, &edges->begins, &begin) ||
        !probe_ends(study, edges, end))
        return false;

    /* A collection lasts from one idle moment to the next, whichever threads take its steps. */
    begin.hook = end.hook = HOOK_COLLECTION;
    begin.key = end.key = operand_constant(0);
    begin = only_if(heap, begin, MODE_MASK, MODE_IDLE);
    return probe_each(study->plan, &edges->begins, &begin) &&
           probe_ends(study, edges, only_if(heap, end, MODE_MASK, MODE_IDLE));
}

/*
 * The USDT probes leave out the steps of incremental marking, and fire for a sweep that starts
 * before they have ended the marking. The edges of the pause and of the sweep make up for that.
 */
static bool probe_phases(const struct study *study, const struct edges *edges)
{
    const struct heap_layout *heap = &study->layout->heap;
    struct site mark = {.action = SITE_BEGIN, .hook = HOOK_MARKING, .group = GROUP_GC};
    struct site marked = {.action = SITE_END, .hook = HOOK_MARKING, .group = GROUP_GC};
    struct site sweep = {.action = SITE_BEGIN, .hook = HOOK_SWEEPING, .group = GROUP_GC};
    struct site swept = {.action = SITE_END, .hook = HOOK_SWEEPING, .group = GROUP_GC};
    struct site mark_more = only_if(heap, mark, MODE_MASK, MODE_MARKING);
    struct plan *plan = study->plan;

    return plan_probe_usdt(plan, "ruby", "gc-mark-begin", &mark) &&
           plan_probe_usdt(plan, "ruby", "gc-sweep-begin", &marked) &&
           plan_probe_usdt(plan, "ruby", "gc-sweep-begin", &sweep) &&
           plan_probe_usdt(plan, "ruby", "gc-sweep-end", &swept) &&
           probe_each(plan, &edges->begins, &mark_more) && probe_ends(study, edges, marked);
}

void pauses_plan(struct study *study)
{
    static const int pause_metrics[] = {METRIC_GC_PAUSE, METRIC_GC_CAUSES, METRIC_GC_DURATION};
    static const int phase_metrics[] = {METRIC_RUBY_MARKING_TIME, METRIC_RUBY_SWEEPING_TIME};
    struct edges edges = {};

    if (study->layout->heap.objspace.base)
        find_edges(study, &edges);

    bool has_pauses = study->layout->heap.objspace.base && probe_pauses(study, &edges);

    if (!has_pauses) {
        plan_drop_hook(study->plan, HOOK_PAUSE);
        plan_drop_hook(study->plan, HOOK_COLLECTION);
    }
    for (size_t i = 0; i < ARRAY_SIZE(pause_metrics); i++) {
        if (has_pauses)
            plan_probes_give(study->plan, GROUP_GC, pause_metrics[i],
                             "probes where during_gc is set and cleared");
        else
            plan_lacks(study->plan, pause_metrics[i],
                       "the code that starts and ends a pause was not found in this build");
    }

    if (study->layout->series < TIMED_PHASES_SERIES) {
        bool has_phases = has_pauses && probe_phases(study, &edges);

        for (size_t i = 0; i < ARRAY_SIZE(phase_metrics); i++) {
            if (has_phases) {
                plan_probes_give(study->plan, GROUP_GC, phase_metrics[i],
                                 "USDT ruby:gc-mark-begin, gc-sweep-begin and gc-sweep-end");
            } else {
                plan_drop_hook(study->plan, HOOK_MARKING + i);
                plan_lacks(study->plan, phase_metrics[i], "needs Ruby 3.3, or a build with USDT");
            }
        }
    }
    vector_free(&edges.begins);
    vector_free(&edges.ends);
}

static const char *cause_of(uint64_t info, bool is_full)
{
    for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
        if (info & causes[i].bit & (is_full ? ~0 : ~MAJOR_REASONS))
            return causes[i].name;
    }
    return "unknown";
}

void pauses_record(const struct instance *instance, const struct tally *tally)
{
    bool is_full = (tally->label[LABEL_INFO] & MAJOR_REASONS) && !tally->label[LABEL_KEPT_YOUNG];
    bool started = tally->label[LABEL_PARITY_BEFORE] != tally->label[LABEL_PARITY_AFTER];
    const char *kind = is_full ? "full" : "young";
    const char *cause = cause_of(tally->label[LABEL_INFO], is_full);
    char detail[64];

    if (tally->hook == HOOK_COLLECTION) {
        /* Running the finalizers at exit is a pause, and no collection. */
        if (started)
            sink_timer(instance->sink, METRIC_GC_DURATION, kind, nullptr);
        return;
    }
    snprintf(detail, sizeof(detail), "%s, %s%s", kind, cause, started ? "" : ", continued");
    sink_timer(instance->sink, METRIC_GC_PAUSE, nullptr, detail);
    if (started)
        sink_count(instance->sink, METRIC_GC_CAUSES, cause, tally->count);
}
