/* HotSpot. Each part plans its own probes, and turns what they record into metrics. */
#pragma once

#include "runtime/jvm/symbols.h"
#include "runtime/jvm/threads.h"
#include "runtime/runtime.h"

#define CAUSES_MAX 64
#define TRAP_REASONS_MAX 32
#define CLASS_COUNTERS 7
#define RECENT_INVALIDATIONS 64
#define METHOD_NAME_SIZE 144

enum jvm_hook {
    HOOK_SAFEPOINT,
    HOOK_SAFEPOINT_SYNC,
    HOOK_OPERATION,
    HOOK_COLLECTED,
    HOOK_COLLECTION,
    HOOK_HEAP_CHANGE,
    HOOK_COMPILED,
    HOOK_TRAP,
    HOOK_TRAPPED_METHOD,
    HOOK_INVALIDATED,
    HOOK_CLASS_LOADED,
    HOOK_CLASS_VERIFIED,
    HOOK_COUNT,
};

struct jvm_layout {
    struct jvm_symbols symbols;
    struct vmstructs vm;
    bool is_jdk8;
    bool probes_loads;
    bool probes_verifications;
    const char *causes[CAUSES_MAX];
    const char *trap_reasons[TRAP_REASONS_MAX];
    /* Offsets in a CodeHeap, or 0. */
    int64_t code_heap_segments;
    int64_t code_heap_free_segments;
};

struct collector {
    const char *name;
    enum vm_fact flag;
    bool concurrent; /* the application allocates while it frees */
};

struct jvm_state {
    const struct collector *collector; /* nullptr until the JVM has chosen */
    const char *operation;             /* of the safepoint under way, in a stripped JVM */

    /* The concurrent cycle under way has turned into one long pause, as each hook saw it. */
    bool counted_stopped;
    bool timed_stopped;
    /* A probe saw something that fails its check. */
    bool odd_manager;
    bool odd_summary;

    uint32_t invalidated[RECENT_INVALIDATIONS]; /* a ring of compile ids */
    uint32_t invalidations;

    uint64_t class_counters[CLASS_COUNTERS]; /* addresses */
    uint64_t class_load_time;

    bool has_walked;
    struct threads threads;
    uint64_t allocated;
};

/* Why a metric is missing. */
extern const char jvm_stripped[], jvm_unknown_layout[];

/* Gives or, with a reason, lacks the metrics of a list that ends with -1. */
void jvm_declare_all(struct plan *plan, enum group group, const char *source, const char *reason,
                     const int *metrics);
#define jvm_declare(plan, group, source, reason, ...) \
    jvm_declare_all(plan, group, source, reason, (const int[]){__VA_ARGS__, -1})
/* The same for what one process lacks. */
void jvm_lacks_all(const struct instance *instance, const char *reason, const int *metrics);
#define jvm_lacks(instance, reason, ...) \
    jvm_lacks_all(instance, reason, (const int[]){__VA_ARGS__, -1})

/* Probes a function's entry. Returns nullptr, or the reason why it cannot. */
const char *jvm_probe(struct plan *plan, uint64_t function, const struct site *site);
/* The same for a span, which is planned whole or not at all. */
const char *jvm_probe_span(struct plan *plan, uint64_t first, const struct site *begin,
                           uint64_t last, const struct site *end);
/* The only site of one of the JVM's USDT probes, or 0. */
uint64_t jvm_usdt_site(const struct plan *plan, const char *name);
/* A function by its symbol or, in a stripped JVM, by the USDT probe that it holds. 0 if neither. */
uint64_t jvm_function(const struct plan *plan, const struct jvm_layout *layout, const char *usdt,
                      enum jvm_symbol symbol);
/* The text that the code at an address of the binary returns straight away, or nullptr. */
const char *jvm_returned_string(const struct binary *binary, uint64_t address);
/* Text in the binary, by its address in the process; it outlives the process. */
const char *jvm_string(const struct instance *instance, uint64_t pointer);
/* The class of a C++ object, by its pointer to a virtual table; nullptr if it is of no interest. */
const char *jvm_class(const struct instance *instance, uint64_t vtable);

/* "java.lang.String.hashCode". False if the method or its process is gone. */
bool jvm_method_name(const struct vmstructs *vm, struct memory *memory, uint64_t method,
                     char name[METHOD_NAME_SIZE]);
/* Adds to the method's place in a ranking, if its name can be had. */
void method_rank(const struct instance *instance, enum ranking ranking, uint64_t method,
                 uint64_t value);

void causes_read(const struct binary *binary, struct jvm_layout *layout);
/* nullptr for a number that is no cause. */
const char *cause_name(const struct jvm_layout *layout, uint64_t cause);

void safepoints_plan(struct plan *plan, const struct jvm_layout *layout);
void safepoints_record(const struct instance *instance, const struct tally *tally);
void safepoints_record_sync(const struct instance *instance, const struct tally *tally);
void safepoints_record_operation(const struct instance *instance, const struct tally *tally);
/* A label that stands for the VM operation under way, and that operation's name. */
struct operand operation_label(const struct jvm_layout *layout);
const char *operation_name(const struct instance *instance, uint64_t label);
/* Whether the operation does a whole collection with the application stopped. */
bool operation_collects(const char *name);

void collections_plan(struct plan *plan, const struct jvm_layout *layout);
void collections_record(const struct instance *instance, const struct tally *tally);
void collections_record_duration(const struct instance *instance, const struct tally *tally);
bool collections_sample(const struct instance *instance);

void freed_plan(struct plan *plan, const struct jvm_layout *layout);
void freed_record(const struct instance *instance, const struct tally *tally);
bool freed_sample(const struct instance *instance);

void compilations_plan(struct plan *plan, const struct jvm_layout *layout);
void compilations_record(const struct instance *instance, const struct tally *tally);

void deopts_plan(struct plan *plan, struct jvm_layout *layout, struct memory *memory);
void deopts_record(const struct instance *instance, const struct tally *tally);
void exits_record_method(const struct instance *instance, const struct tally *tally);

void invalidations_plan(struct plan *plan, const struct jvm_layout *layout);
void invalidations_record(const struct instance *instance, const struct tally *tally);

void classes_plan(struct plan *plan, struct jvm_layout *layout);
void classes_record(const struct instance *instance, const struct tally *tally);
bool classes_sample(const struct instance *instance);

void code_cache_plan(struct plan *plan, struct jvm_layout *layout);
bool code_cache_sample(const struct instance *instance);

void allocation_plan(struct plan *plan, const struct jvm_layout *layout);
bool allocation_sample(const struct instance *instance);
