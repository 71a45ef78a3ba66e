/* What the parts share: placing probes, and reading the labels that come back. */
#include <string.h>

#include "runtime/jvm/jvm.h"

/* Enough to set up a frame and load an address. */
#define RETURN_INSNS_MAX 4

const char jvm_stripped[] = "libjvm.so has no symbol for it; use a JDK that is not stripped";
const char jvm_unknown_layout[] = "this JVM is laid out in a way that jitstat does not know";

void jvm_declare_all(struct plan *plan, enum group group, const char *source, const char *reason,
                     const int *metrics)
{
    for (; *metrics >= 0; metrics++) {
        if (reason)
            plan_lacks(plan, *metrics, reason);
        else
            plan_probes_give(plan, group, *metrics, source);
    }
}

void jvm_lacks_all(const struct instance *instance, const char *reason, const int *metrics)
{
    for (; *metrics >= 0; metrics++)
        sink_lacks(instance->sink, *metrics, reason);
}

const char *jvm_probe(struct plan *plan, uint64_t function, const struct site *site)
{
    if (!function)
        return jvm_stripped;
    return plan_probe(plan, function, site) ? nullptr : jvm_unknown_layout;
}

const char *jvm_probe_span(struct plan *plan, uint64_t first, const struct site *begin,
                           uint64_t last, const struct site *end)
{
    const char *reason = jvm_probe(plan, first, begin) ?: jvm_probe(plan, last, end);

    if (reason)
        plan_drop_hook(plan, begin->hook);
    return reason;
}

uint64_t jvm_usdt_site(const struct plan *plan, const char *name)
{
    uint64_t address = 0;

    vector_each(usdt, &plan->usdt) {
        if (strcmp(usdt->name, name) != 0)
            continue;
        if (address)
            return 0;
        address = usdt->address;
    }
    return address;
}

uint64_t jvm_function(const struct plan *plan, const struct jvm_layout *layout, const char *usdt,
                      enum jvm_symbol symbol)
{
    struct address_range range;

    if (layout->symbols.of[symbol].address)
        return layout->symbols.of[symbol].address;
    return binary_function(plan->binary, jvm_usdt_site(plan, usdt), &range) ? range.start : 0;
}

const char *jvm_string(const struct instance *instance, uint64_t pointer)
{
    return binary_string(instance->binary, pointer - memory_bias(instance->memory));
}

const char *jvm_class(const struct instance *instance, uint64_t vtable)
{
    const struct jvm_layout *layout = instance->layout;

    return named_ranges_find(&layout->symbols.classes, vtable - memory_bias(instance->memory));
}

const char *jvm_returned_string(const struct binary *binary, uint64_t address)
{
    struct insn insn;

    for (int i = 0; i < RETURN_INSNS_MAX && insn_decode(binary, address, &insn); i++) {
        if (insn.kind >= INSN_CALL)
            break;
        if (insn.kind == INSN_ADDRESS && insn.dst.reg == register_result &&
            insn.src.reg == REGISTER_NONE)
            return binary_string(binary, insn.src.value);
        address += insn.length;
    }
    return nullptr;
}
