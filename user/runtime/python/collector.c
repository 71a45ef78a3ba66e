/*
 * Where a collection begins and ends.
 *
 * Without USDT, the collector's own function will not do: it often returns without collecting, and
 * since 3.13 its argument does not tell the generation. But every collection, and nothing else,
 * calls invoke_gc_callback(state, "start", generation, ...) and then the same with "stop", whether
 * or not gc.callbacks is empty. That function is the only user of one format string, so it can be
 * found without symbols, and the strings that its callers pass prove the find.
 */
#include "runtime/python/collector.h"

#include <string.h>

#include "target/parts.h"

/* What the dictionary that is handed to gc.callbacks is built from; 3.15 adds to it. */
static const char info_format[] = "{sisnsn";

enum {
    ARGUMENT_PHASE = 1,
    ARGUMENT_GENERATION,
    ARGUMENT_STATS,
};

/* In 3.15's struct gc_generation_stats, after two times and the number of collections. */
#define STATS_COLLECTED 24

static struct operand as_int(struct operand operand)
{
    return operand_bits(operand, 0, UINT32_MAX);
}

static struct site span_site(enum site_action action, struct operand generation)
{
    return (struct site){
        .action = action, .hook = HOOK_COLLECTION, .group = GROUP_GC, .label = {generation}};
}

static struct site freed_site(struct operand objects, struct operand generation)
{
    return (struct site){.action = SITE_COUNT,
                         .hook = HOOK_FREED,
                         .group = GROUP_GC,
                         .value = objects,
                         .label = {generation}};
}

static bool keep_if(struct plan *plan, bool complete)
{
    if (!complete) {
        plan_drop_hook(plan, HOOK_COLLECTION);
        plan_drop_hook(plan, HOOK_FREED);
    }
    return complete;
}

static bool plan_usdt(struct plan *plan)
{
    struct site begin = span_site(SITE_BEGIN, as_int(operand_usdt(0)));
    struct site end = span_site(SITE_END, (struct operand){});

    return keep_if(plan, plan_probe_usdt(plan, "python", "gc__start", &begin) &&
                             plan_probe_usdt(plan, "python", "gc__done", &end));
}

/* An address in the function that tells gc.callbacks, or 0. */
static uint64_t find_notifier(const struct binary *binary, const struct python_build *build)
{
    struct address_range rodata;

    if (!binary_section(binary, ".rodata", &rodata))
        return 0;

    size_t size = rodata.end - rodata.start;
    const char *data = binary_bytes(binary, rodata.start, size);
    const char *format = data ? memmem(data, size, info_format, strlen(info_format)) : nullptr;
    address_list uses = {};

    if (format)
        code_find_references(binary, rodata.start + (format - data), &uses);

    /*
     * A second use is a copy inlined into a caller, whose collections would be missed. In code that
     * is not position-independent the search finds none, and only a symbol can help.
     */
    uint64_t renamed = build->symbols[SYMBOL_DO_CALLBACK].address;
    uint64_t named = renamed ? renamed : build->symbols[SYMBOL_INVOKE_CALLBACK].address;
    uint64_t use = uses.count == 1 ? uses.items[0] : uses.count ? 0 : named;

    vector_free(&uses);
    return use;
}

/* The constant string that the call at `address` passes as its phase, or "". */
static const char *phase_of(const struct binary *binary, uint64_t address)
{
    uint8_t reg = register_argument(ARGUMENT_PHASE);
    const char *phase = nullptr;
    struct function caller;

    if (!function_decode(binary, address, &caller))
        return "";

    const struct insn *insn = function_insn(&caller, address);

    while (insn && insn-- > caller.insns.items && insn->kind < INSN_CALL) {
        if (!(insn->writes >> reg & 1))
            continue;
        if ((insn->kind == INSN_ADDRESS && insn->src.reg == REGISTER_NONE) ||
            (insn->kind == INSN_MOVE && insn->src.type == ARGUMENT_IMMEDIATE))
            phase = binary_string(binary, insn->src.value);
        break;
    }
    function_free(&caller);
    return phase ? phase : "";
}

static bool plan_calls(struct plan *plan, uint64_t notifier, bool with_freed)
{
    struct operand generation = as_int(operand_argument(ARGUMENT_GENERATION));
    struct site begin = span_site(SITE_BEGIN, generation);
    struct site end = span_site(SITE_END, generation);
    struct site freed =
        freed_site(operand_load(operand_argument(ARGUMENT_STATS), STATS_COLLECTED, 8), generation);
    address_list calls = {};
    size_t starts = 0;
    size_t stops = 0;

    code_find_references(plan->binary, notifier, &calls);
    vector_each(call, &calls) {
        const char *phase = phase_of(plan->binary, *call);

        if (strcmp(phase, "start") == 0)
            starts += plan_probe(plan, *call, &begin);
        else if (strcmp(phase, "stop") == 0)
            stops +=
                plan_probe(plan, *call, &end) && (!with_freed || plan_probe(plan, *call, &freed));
    }

    bool complete = starts && stops && starts + stops == calls.count;

    vector_free(&calls);
    return keep_if(plan, complete);
}

/* The format is used on a rare path, so any part of its function may be the one that is called. */
static bool plan_notifier(struct plan *plan, const struct python_build *build, bool with_freed)
{
    address_list parts = {};
    bool planned = false;

    parts_find(plan->binary, find_notifier(plan->binary, build), &parts);
    for (size_t i = parts.count; i-- > 0 && !planned;)
        planned = plan_calls(plan, parts.items[i], with_freed);
    vector_free(&parts);
    return planned;
}

const char *collector_plan(struct plan *plan, const struct python_build *build, bool *with_freed)
{
    static const char by_calls[] = "the collector's calls of invoke_gc_callback, found by decoding";

    /* gc__done names no generation, and counts uncollectable objects among the freed. */
    if (*with_freed && plan_notifier(plan, build, true))
        return by_calls;
    *with_freed = false;
    if (plan_usdt(plan))
        return "USDT python:gc__start and gc__done";
    return plan_notifier(plan, build, false) ? by_calls : nullptr;
}
