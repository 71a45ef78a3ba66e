/*
 * V8's deoptimisations. The kind is known where one starts and the reason where it ends, so a span
 * carries the one to the other.
 */
#include <string.h>
#include <sys/param.h>

#include "runtime/node/node.h"

enum {
    LABEL_KIND,
    LABEL_REASON,
};

/* In DeoptimizeKind. From Node 20 on all the others are lazy; before it, some were not. */
#define DEOPT_EAGER 0
#define DEOPT_KINDS_SINCE 20

/* A name that V8 has always had, and so the proof that the right table was found. */
#define KNOWN_REASON "wrong map"

struct reason_table {
    uint64_t address;
    size_t entry_size; /* a pointer, or from Clang a 32-bit distance from the table */
    uint64_t *names;
};

/* DeoptimizeReasonToString() is one look-up in an array. */
static void find_reason_table(const struct v8 *v8, struct reason_table *table)
{
    struct function code;

    if (!function_decode(v8->binary, v8->address[V8_DEOPT_REASON_TO_STRING], &code))
        return;
    vector_each(insn, &code.insns) {
        if (insn->src.type != ARGUMENT_MEMORY)
            continue;
        if (insn->src.reg == REGISTER_NONE && !table->address)
            table->address = insn->src.value;
        if (insn->src.index != REGISTER_NONE)
            table->entry_size = insn->src.scale;
    }
    function_free(&code);
}

static void relocate_name(uint64_t slot, uint64_t target, void *context)
{
    const struct reason_table *table = context;
    uint64_t index = (slot - table->address) / sizeof(uint64_t);

    if (index < DEOPT_REASONS)
        table->names[index] = target;
}

static bool names_known_reason(const struct binary *binary, const uint64_t *names)
{
    for (int i = 0; i < DEOPT_REASONS; i++) {
        const char *name = binary_string(binary, names[i]);

        if (name && strcmp(name, KNOWN_REASON) == 0)
            return true;
    }
    return false;
}

/* From the file, because the process may be gone by the time that a name is wanted. */
static bool read_reason_names(const struct v8 *v8, struct node_layout *layout)
{
    struct reason_table table = {.names = layout->deopt_reasons};

    find_reason_table(v8, &table);

    /* Its length is not known. What follows it is read too, and no reason ever selects that. */
    size_t size;
    const char *bytes = binary_tail(v8->binary, table.address, &size);
    int32_t distance;

    if (bytes && table.entry_size == sizeof(distance)) {
        for (size_t i = 0; i < DEOPT_REASONS && i < size / sizeof(distance); i++) {
            memcpy(&distance, bytes + i * sizeof(distance), sizeof(distance));
            table.names[i] = table.address + distance;
        }
    } else if (bytes && table.entry_size == sizeof(*table.names)) {
        memcpy(table.names, bytes, MIN(size, sizeof(layout->deopt_reasons)));
        /* Some linkers leave a pointer blank until it is relocated. */
        if (!table.names[0])
            binary_each_pointer(v8->binary, relocate_name, &table);
    }
    return names_known_reason(v8->binary, table.names);
}

/* GetDeoptInfo() fills in a struct through a hidden argument. Its one byte is the reason. */
static bool find_reason_field(const struct v8 *v8, struct operand *reason)
{
    field_uses uses = {};
    int found = 0;

    v8_field_uses(v8, V8_GET_DEOPT_INFO, &uses);
    vector_each(use, &uses) {
        if (use->stored == 1) {
            *reason = operand_load(operand_register(register_result), use->offset, 1);
            found++;
        }
    }
    vector_free(&uses);
    return found == 1;
}

/* Tracing and profiling call GetDeoptInfo() too, so only this one call counts. */
static uint64_t find_reason_site(const struct v8 *v8)
{
    struct function code;
    uint64_t site = 0;
    int found = 0;

    if (!function_decode(v8->binary, v8->address[V8_NOTIFY_DEOPTIMIZED], &code))
        return 0;
    vector_each(insn, &code.insns) {
        if (v8_callee(v8, insn) == V8_GET_DEOPT_INFO) {
            site = insn->address + insn->length;
            found++;
        }
    }
    function_free(&code);
    return found == 1 ? site : 0;
}

static bool probe_reason(struct plan *plan, const struct v8 *v8)
{
    struct site end = {.action = SITE_END, .hook = HOOK_DEOPT, .group = GROUP_EXITS};

    end.label[LABEL_REASON] = node_enum_argument(1, 1);
    if (node_probe(plan, v8, V8_PROCESS_DEOPT_REASON, end))
        return true;

    uint64_t site = find_reason_site(v8);

    return site && find_reason_field(v8, &end.label[LABEL_REASON]) && plan_probe(plan, site, &end);
}

void node_plan_deopts(struct plan *plan, const struct v8 *v8, struct node_layout *layout)
{
    struct site start = {.hook = HOOK_DEOPT, .group = GROUP_EXITS};
    const char *lacking = nullptr;

    if (layout->major < DEOPT_KINDS_SINCE) {
        lacking = layout->major ? "needs Node 20 or later" : NODE_UNKNOWN_LAYOUT;
    } else {
        layout->has_deopt_reasons = read_reason_names(v8, layout) && probe_reason(plan, v8);
        start.action = layout->has_deopt_reasons ? SITE_BEGIN : SITE_COUNT;
        start.label[LABEL_KIND] = node_enum_argument(1, 1);
        if (!node_probe(plan, v8, V8_DEOPTIMIZER_NEW, start))
            lacking = NODE_NO_SYMBOLS;
    }

    if (lacking)
        plan_drop_hook(plan, HOOK_DEOPT);
    node_declare(plan, GROUP_EXITS, METRIC_JIT_EXITS,
                 layout->has_deopt_reasons ? "Deoptimizer::New, eager"
                                           : "Deoptimizer::New, eager, without reasons",
                 lacking);
    node_declare(plan, GROUP_EXITS, METRIC_JIT_INVALIDATIONS, "Deoptimizer::New, lazy", lacking);
}

void node_record_deopt(const struct instance *instance, const struct tally *tally)
{
    const struct node_layout *layout = instance->layout;
    uint64_t reason = tally->label[LABEL_REASON];
    const char *name = nullptr;

    if (tally->label[LABEL_KIND] != DEOPT_EAGER) {
        sink_count(instance->sink, METRIC_JIT_INVALIDATIONS, "lazy deopt", tally->count);
        return;
    }
    if (layout->has_deopt_reasons && reason < DEOPT_REASONS)
        name = binary_string(instance->binary, layout->deopt_reasons[reason]);
    sink_count(instance->sink, METRIC_JIT_EXITS, name ? name : "unknown", tally->count);
}
