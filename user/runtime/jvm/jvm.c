#include "runtime/jvm/jvm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* JDK 8 calls its virtual machine 25.UPDATE-bBUILD. */
#define JDK8_RELEASE "25."

static const struct collector collectors[] = {
    {"G1", VM_USE_G1, false},
    {"Serial", VM_USE_SERIAL, false},
    {"Parallel", VM_USE_PARALLEL, false},
    {"CMS", VM_USE_CMS, false},
    {"ZGC", VM_USE_ZGC, true},
    {"Shenandoah", VM_USE_SHENANDOAH, true},
    {"Epsilon", VM_USE_EPSILON, false},
};

static void (*const recorders[HOOK_COUNT])(const struct instance *, const struct tally *) = {
    [HOOK_SAFEPOINT] = safepoints_record,
    [HOOK_SAFEPOINT_SYNC] = safepoints_record_sync,
    [HOOK_OPERATION] = safepoints_record_operation,
    [HOOK_COLLECTED] = collections_record,
    [HOOK_COLLECTION] = collections_record_duration,
    [HOOK_HEAP_CHANGE] = freed_record,
    [HOOK_COMPILED] = compilations_record,
    [HOOK_TRAP] = deopts_record,
    [HOOK_TRAPPED_METHOD] = exits_record_method,
    [HOOK_INVALIDATED] = invalidations_record,
    [HOOK_CLASS_LOADED] = classes_record,
    [HOOK_CLASS_VERIFIED] = classes_record,
};

/* The walk over threads is last: it reads the most, and only the first reads outlast an exit. */
static bool (*const samplers[])(const struct instance *) = {
    collections_sample, freed_sample, classes_sample, code_cache_sample, allocation_sample,
};

static void read_version(struct plan *plan, struct jvm_layout *layout, struct memory *memory)
{
    char release[sizeof(plan->version)];
    uint64_t pointer;

    /* Later releases split the code cache into several heaps. */
    layout->is_jdk8 = vmstructs_has(&layout->vm, VM_CODE_HEAP);
    if (!vmstructs_static(&layout->vm, memory, VM_RELEASE, &pointer, sizeof(pointer)) ||
        !memory_string(memory, pointer, release, sizeof(release)))
        return;
    release[strspn(release, "0123456789.")] = '\0';
    if (layout->is_jdk8 && strncmp(release, JDK8_RELEASE, strlen(JDK8_RELEASE)) == 0)
        snprintf(plan->version, sizeof(plan->version), "8u%.8s", release + strlen(JDK8_RELEASE));
    else
        memcpy(plan->version, release, sizeof(release));
}

static void free_layout(void *opaque)
{
    struct jvm_layout *layout = opaque;

    jvm_symbols_free(&layout->symbols);
}

static bool make_plan(struct plan *plan, void *opaque, struct memory *memory)
{
    struct jvm_layout *layout = opaque;

    jvm_symbols_read(plan->binary, &layout->symbols);

    int status = vmstructs_read(memory, layout->symbols.exports, &layout->vm);

    if (status == -EAGAIN) {
        free_layout(layout);
        return false;
    }
    /* With no facts, each part says for itself what it cannot give. */
    if (status < 0)
        memset(&layout->vm, -1, sizeof(layout->vm));

    read_version(plan, layout, memory);
    causes_read(plan->binary, layout);
    safepoints_plan(plan, layout);
    collections_plan(plan, layout);
    freed_plan(plan, layout);
    compilations_plan(plan, layout);
    deopts_plan(plan, layout, memory);
    invalidations_plan(plan, layout);
    classes_plan(plan, layout);
    code_cache_plan(plan, layout);
    allocation_plan(plan, layout);
    return true;
}

static void record(const struct instance *instance, const struct tally *tally)
{
    if (tally->hook < HOOK_COUNT)
        recorders[tally->hook](instance, tally);
}

static const struct collector *find_collector(const struct vmstructs *vm, struct memory *memory)
{
    static const struct collector unknown = {.name = "", .concurrent = true};

    for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
        uint8_t chosen;

        if (vmstructs_static(vm, memory, collectors[i].flag, &chosen, sizeof(chosen)) && chosen)
            return &collectors[i];
    }
    return &unknown;
}

static bool sample(const struct instance *instance)
{
    const struct jvm_layout *layout = instance->layout;
    struct jvm_state *state = instance->state;
    uint64_t heap;
    bool complete = true;

    if (!state->collector) {
        if (!vmstructs_has(&layout->vm, VM_HEAP))
            return true;
        if (!vmstructs_static(&layout->vm, instance->memory, VM_HEAP, &heap, sizeof(heap)))
            return false;
        /* The flags are settled by the time there is a heap. */
        if (!heap)
            return true;
        state->collector = find_collector(&layout->vm, instance->memory);
    }
    sink_features(instance->sink, state->collector->name);
    for (size_t i = 0; i < ARRAY_SIZE(samplers); i++)
        complete &= samplers[i](instance);
    return complete;
}

const struct runtime jvm_runtime = {
    .name = "jvm",
    .marker = "gHotSpotVMStructs",
    .layout_size = sizeof(struct jvm_layout),
    .state_size = sizeof(struct jvm_state),
    .plan = make_plan,
    .free_layout = free_layout,
    .record = record,
    .sample = sample,
};
