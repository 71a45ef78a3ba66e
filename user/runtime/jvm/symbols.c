#include "runtime/jvm/symbols.h"

#include <string.h>

#define VTABLE_PREFIX "_ZTV"
/* Real builds have about 200 classes and 50 functions of interest. */
#define RANGES_MAX 4096

/* A prefix stands for a function whose later parameters differ between releases. */
static const char *const singles[SYMBOL_COUNT] = {
    [SYMBOL_SAFEPOINT_BEGIN] = "_ZN14RuntimeService22record_safepoint_beginE*",
    [SYMBOL_SAFEPOINT_REACHED] = "_ZN14RuntimeService29record_safepoint_synchronizedE*",
    [SYMBOL_SAFEPOINT_END] = "_ZN14RuntimeService20record_safepoint_endE*",
    [SYMBOL_OPERATION] = "_ZN8VMThread17_cur_vm_operationE",
    [SYMBOL_OPERATION_QUEUE] = "_ZN8VMThread9_vm_queueE",
    [SYMBOL_GC_BEGIN] = "_ZN15GCMemoryManager8gc_beginEbbb",
    [SYMBOL_GC_END] = "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseE*",
    [SYMBOL_CAUSE_NAME] = "_ZN7GCCause9to_stringENS_5CauseE",
    [SYMBOL_HEAP_SUMMARY] = "_ZNK8GCTracer22report_gc_heap_summaryEN6GCWhen4TypeERK13GCHeapSummary",
    [SYMBOL_COMPILED] =
        "_ZN13CompileBroker18collect_statisticsEP14CompilerThread12elapsedTimerP11CompileTask",
    [SYMBOL_TRAP] = "_ZN14Deoptimization13uncommon_trapEP10JavaThreadi*",
    [SYMBOL_TRAP_NAMES] = "_ZN14Deoptimization17_trap_reason_nameE",
    [SYMBOL_UNPACK_FRAMES] = "_ZN14Deoptimization13unpack_framesEP10JavaThreadi",
    [SYMBOL_MAKE_NOT_ENTRANT] = "_ZN7nmethod16make_not_entrantE*",
    [SYMBOL_MAKE_NOT_ENTRANT_OR_ZOMBIE] = "_ZN7nmethod26make_not_entrant_or_zombieE*",
    [SYMBOL_CLASS_LOADED] = "_ZN19ClassLoadingService19notify_class_loadedE*",
    [SYMBOL_CLASS_VERIFY] = "_ZN13ClassVerifier12verify_classE*",
    [SYMBOL_EXITED_BYTES] = "_ZN13ThreadService23_exited_allocated_bytesE",
    [SYMBOL_CODE_HEAP_USED] = "_ZNK8CodeHeap18allocated_capacityEv",
};

/* Of the releases that have a queue of operations, which are those up to 15. */
static const char *const cycle_pauses[] = {
    "_ZN16VM_CGC_Operation4doitEv",
    "_ZN15VM_G1Concurrent4doitEv",
    "_ZN19VM_CMS_Initial_Mark4doitEv",
    "_ZN19VM_CMS_Final_Remark4doitEv",
    "_ZN13VM_ZOperation4doitEv",
    "_ZN21VM_ShenandoahInitMark4doitEv",
    "_ZN31VM_ShenandoahFinalMarkStartEvac4doitEv",
    "_ZN27VM_ShenandoahInitUpdateRefs4doitEv",
    "_ZN28VM_ShenandoahFinalUpdateRefs4doitEv",
};

const char invalidated_by_recompiling[] = "recompiled";

/* Before release 25 only the caller of make_not_entrant shows why it was called. */
static const struct {
    const char *caller;
    const char *reason;
} invalidators[] = {
    {"_ZN5ciEnv15register_methodE*", invalidated_by_recompiling},
    {"_ZN8JVMCIEnv15register_methodE*", invalidated_by_recompiling},
    {"_ZN12JVMCIRuntime15register_methodE*", invalidated_by_recompiling},
    {"_ZN13InstanceKlass15add_osr_nmethodE*", invalidated_by_recompiling},
    {"_ZN17CompilationPolicy*", invalidated_by_recompiling},
    {"_ZN21TieredThresholdPolicy*", invalidated_by_recompiling},
    {"_ZN23AdvancedThresholdPolicy*", invalidated_by_recompiling},
    {"_ZN14Deoptimization19uncommon_trap_innerE*", "uncommon_trap"},
    {"_ZN9CodeCache32make_marked_nmethods_*", "dependency"},
    {"_ZN14Deoptimization21deoptimize_all_markedE*", "dependency"},
    {"_ZN8Runtime1*", "c1_trap"},
    {"_ZN14NMethodSweeper*", "cold"},
};

/* The search is for these lists, end to end. */
enum {
    FIRST_SINGLE = EXPORT_COUNT,
    FIRST_CYCLE_PAUSE = FIRST_SINGLE + SYMBOL_COUNT,
    FIRST_INVALIDATOR = FIRST_CYCLE_PAUSE + ARRAY_SIZE(cycle_pauses),
    VTABLES = FIRST_INVALIDATOR + ARRAY_SIZE(invalidators),
    NAME_COUNT,
};

static void add_range(named_ranges *ranges, const struct symbol *symbol, const char *name)
{
    if (ranges->count < RANGES_MAX)
        *vector_push(ranges) =
            (struct named_range){{symbol->address, symbol->address + symbol->size}, name};
}

static void add_class(struct jvm_symbols *symbols, const struct symbol *vtable)
{
    const char *name = vtable->name + strlen(VTABLE_PREFIX);
    size_t digits = strspn(name, "0123456789");

    name += digits;
    if (digits && (strncmp(name, "VM_", strlen("VM_")) == 0 || strstr(name, "Tracer")))
        add_range(&symbols->classes, vtable, name);
}

static void keep(size_t index, const struct symbol *symbol, void *context)
{
    struct jvm_symbols *symbols = context;

    if (index == VTABLES)
        add_class(symbols, symbol);
    else if (index >= FIRST_INVALIDATOR)
        add_range(&symbols->invalidators, symbol, invalidators[index - FIRST_INVALIDATOR].reason);
    else if (strchr(symbol->name, '.'))
        return; /* a compiler's clone may take other arguments */
    else if (index >= FIRST_CYCLE_PAUSE)
        add_range(&symbols->cycle_pauses, symbol, nullptr);
    else if (index >= FIRST_SINGLE)
        symbols->of[index - FIRST_SINGLE] = *symbol;
    else
        symbols->exports[index] = symbol->address;
}

void jvm_symbols_read(const struct binary *binary, struct jvm_symbols *symbols)
{
    const char *names[NAME_COUNT] = {[VTABLES] = (VTABLE_PREFIX "*")};

    memcpy(names, vm_export_names, sizeof(vm_export_names));
    memcpy(names + FIRST_SINGLE, singles, sizeof(singles));
    memcpy(names + FIRST_CYCLE_PAUSE, cycle_pauses, sizeof(cycle_pauses));
    for (size_t i = 0; i < ARRAY_SIZE(invalidators); i++)
        names[FIRST_INVALIDATOR + i] = invalidators[i].caller;
    binary_match_symbols(binary, names, NAME_COUNT, keep, symbols);
}

void jvm_symbols_free(struct jvm_symbols *symbols)
{
    vector_free(&symbols->classes);
    vector_free(&symbols->cycle_pauses);
    vector_free(&symbols->invalidators);
}

const char *named_ranges_find(const named_ranges *ranges, uint64_t address)
{
    vector_each(item, ranges) {
        if (address >= item->range.start && address < item->range.end)
            return item->name;
    }
    return nullptr;
}
