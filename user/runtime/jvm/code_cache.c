/* How full the code cache is: the sum that the memory pools behind the MXBeans report. */
#include "runtime/jvm/jvm.h"

/* There are at most three: for profiled code, for other methods and for the JVM's own. */
#define CODE_HEAPS_MAX 8
#define SEGMENT_SHIFT_MAX 16

/* CodeHeap::allocated_capacity returns (segments - free segments) << shift. */
static bool derive_offsets(const struct binary *binary, struct jvm_layout *layout)
{
    struct function function;
    bool loads_shift = false;

    if (!function_decode(binary, layout->symbols.of[SYMBOL_CODE_HEAP_USED].address, &function))
        return false;
    vector_each(insn, &function.insns) {
        if (insn->src.type != ARGUMENT_MEMORY || insn->src.reg != register_argument(0))
            continue;
        if (insn->kind == INSN_SUBTRACT)
            layout->code_heap_free_segments = insn->src.value;
        else if (insn->src.value == layout->vm.at[VM_CODE_HEAP_SHIFT])
            loads_shift = true;
        else
            layout->code_heap_segments = insn->src.value;
    }
    function_free(&function);
    return loads_shift && layout->code_heap_segments && layout->code_heap_free_segments;
}

void code_cache_plan(struct plan *plan, struct jvm_layout *layout)
{
    const struct vmstructs *vm = &layout->vm;

    if (vmstructs_has(vm, VM_CODE_CACHE_SIZE))
        plan_memory_gives(plan, METRIC_JIT_CODE_CACHE_SIZE, "-XX:ReservedCodeCacheSize");
    else
        plan_lacks(plan, METRIC_JIT_CODE_CACHE_SIZE, jvm_unknown_layout);

    if ((layout->is_jdk8 || vmstructs_has(vm, VM_CODE_HEAPS, VM_ARRAY_LENGTH, VM_ARRAY_ITEMS)) &&
        derive_offsets(plan->binary, layout)) {
        plan_memory_gives(plan, METRIC_JIT_CODE_CACHE_USED, "the code heaps");
        return;
    }
    layout->code_heap_segments = 0;
    plan_lacks(plan, METRIC_JIT_CODE_CACHE_USED,
               layout->symbols.of[SYMBOL_CODE_HEAP_USED].address ? jvm_unknown_layout
                                                                 : jvm_stripped);
}

static bool list_heaps(const struct jvm_layout *layout, struct memory *memory, uint64_t *heaps,
                       uint32_t *count)
{
    const struct vmstructs *vm = &layout->vm;
    uint64_t array;
    uint64_t items;

    *count = 1;
    if (layout->is_jdk8)
        return vmstructs_static(vm, memory, VM_CODE_HEAP, heaps, sizeof(*heaps));
    return vmstructs_static(vm, memory, VM_CODE_HEAPS, &array, sizeof(array)) &&
           memory_u32(memory, array + vm->at[VM_ARRAY_LENGTH], count) && *count <= CODE_HEAPS_MAX &&
           memory_u64(memory, array + vm->at[VM_ARRAY_ITEMS], &items) &&
           memory_read(memory, items, heaps, *count * sizeof(*heaps));
}

static bool read_used(const struct jvm_layout *layout, struct memory *memory, uint64_t *used)
{
    uint64_t heaps[CODE_HEAPS_MAX];
    uint32_t count;

    if (!list_heaps(layout, memory, heaps, &count))
        return false;
    *used = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t free_segments;
        uint64_t segments;
        uint32_t shift;

        if (!memory_u64(memory, heaps[i] + layout->code_heap_free_segments, &free_segments) ||
            !memory_u64(memory, heaps[i] + layout->code_heap_segments, &segments) ||
            !memory_u32(memory, heaps[i] + layout->vm.at[VM_CODE_HEAP_SHIFT], &shift) ||
            shift > SEGMENT_SHIFT_MAX || free_segments > segments)
            return false;
        *used += (segments - free_segments) << shift;
    }
    return true;
}

bool code_cache_sample(const struct instance *instance)
{
    const struct jvm_layout *layout = instance->layout;
    uint64_t bytes;

    if (vmstructs_static(&layout->vm, instance->memory, VM_CODE_CACHE_SIZE, &bytes, sizeof(bytes)))
        sink_gauge(instance->sink, METRIC_JIT_CODE_CACHE_SIZE, nullptr, bytes);
    if (!layout->code_heap_segments)
        return true;
    if (!read_used(layout, instance->memory, &bytes))
        return false;
    sink_gauge(instance->sink, METRIC_JIT_CODE_CACHE_USED, nullptr, bytes);
    return true;
}
