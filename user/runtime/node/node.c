/* Node.js. V8 has no USDT probes and no counters that run by default, so all comes from symbols. */
#include "runtime/node/node.h"

#include <stdio.h>
#include <string.h>

/* The start of napi_node_version, which Node-API keeps stable. */
struct node_version {
    uint32_t major;
    uint32_t minor;
    uint32_t patch;
};

#define VERSION_PART_MAX 999

bool node_probe(struct plan *plan, const struct v8 *v8, enum v8_function function, struct site site)
{
    return v8->address[function] && plan_probe(plan, v8->address[function], &site);
}

void node_declare(struct plan *plan, enum group group, int metric, const char *source,
                  const char *lacking)
{
    if (lacking)
        plan_lacks(plan, metric, lacking);
    else
        plan_probes_give(plan, group, metric, source);
}

static bool version_at(const struct binary *binary, uint64_t address, struct node_version *version)
{
    const void *bytes = binary_bytes(binary, address, sizeof(*version));

    if (!bytes)
        return false;
    memcpy(version, bytes, sizeof(*version));
    return version->major && version->major <= VERSION_PART_MAX &&
           version->minor <= VERSION_PART_MAX && version->patch <= VERSION_PART_MAX;
}

/* napi_get_node_version() hands out the address of a constant. */
static void read_version(struct plan *plan, const struct v8 *v8, struct node_layout *layout)
{
    struct node_version version;
    struct function code;

    if (!function_decode(plan->binary, v8->address[V8_NODE_VERSION], &code))
        return;
    vector_each(insn, &code.insns) {
        bool takes_address = insn->kind == INSN_ADDRESS
                                 ? insn->src.reg == REGISTER_NONE
                                 : insn->kind == INSN_MOVE && insn->src.type == ARGUMENT_IMMEDIATE;

        if (takes_address && version_at(plan->binary, insn->src.value, &version)) {
            snprintf(plan->version, sizeof(plan->version), "%u.%u.%u", version.major, version.minor,
                     version.patch);
            layout->major = version.major;
            break;
        }
    }
    function_free(&code);
}

static bool plan_node(struct plan *plan, void *layout, struct memory *)
{
    static void (*const parts[])(struct plan *, const struct v8 *, struct node_layout *) = {
        node_plan_gc, node_plan_compilers, node_plan_deopts};
    struct v8 v8;

    v8_open(&v8, plan->binary);
    read_version(plan, &v8, layout);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        plan_rest(plan);
        parts[i](plan, &v8, layout);
    }
    v8_close(&v8);
    return true;
}

static void record(const struct instance *instance, const struct tally *tally)
{
    switch ((enum node_hook)tally->hook) {
    case HOOK_COLLECTION:
        node_record_collection(instance, tally);
        break;
    case HOOK_MARKING_STEP:
        node_record_marking_step(instance);
        break;
    case HOOK_SPARKPLUG:
    case HOOK_MAGLEV:
    case HOOK_TURBOFAN:
        node_record_compilation(instance, tally);
        break;
    case HOOK_DEOPT:
        node_record_deopt(instance, tally);
        break;
    }
}

const struct runtime node_runtime = {
    .name = "node",
    .marker = "_ZN4node5StartEiPPc",
    .layout_size = sizeof(struct node_layout),
    .plan = plan_node,
    .record = record,
};
