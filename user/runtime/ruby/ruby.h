/* What the parts of the CRuby runtime share. */
#pragma once

#include "runtime/ruby/trace.h"
#include "runtime/runtime.h"

#define RUBY_SERIES(major, minor) ((major) * 100 + (minor))
/* The first series that time the collector's phases, count compile time, and have ZJIT. */
#define TIMED_PHASES_SERIES RUBY_SERIES(3, 3)
#define FIRST_JIT_SERIES RUBY_SERIES(3, 3)
#define SHARED_ALLOCATOR_SERIES RUBY_SERIES(4, 0)

#define OPCODES_MAX 512
#define COUNTERS_MAX 512
#define METHOD_NAME_SIZE 160
#define JIT_REGIONS_MAX 8

enum ruby_hook {
    HOOK_PAUSE,
    HOOK_COLLECTION,
    HOOK_MARKING,
    HOOK_SWEEPING,
    HOOK_COMPILE,
    HOOK_INVALIDATION,
    HOOK_EXIT,
    HOOK_SAMPLE,
};

enum ruby_symbol {
#define SYMBOL(id, name) SYMBOL_##id,
#include "runtime/ruby/symbols.def"
#undef SYMBOL
    SYMBOL_COUNT
};

/* What planning has at hand. */
struct study {
    struct plan *plan;
    struct ruby_layout *layout;
    struct image image;
    uint64_t symbol[SYMBOL_COUNT]; /* 0 where there is none */
    struct function interpreter;   /* vm_exec_core(), if it was found */
    uint64_t vm_exec;
};

struct heap_layout {
    struct operand objspace; /* without a base if it was not found */
    int32_t flags;
    int32_t count;
};

struct interpreter_layout {
    struct address_range code;
    size_t opcode_count;
    uint64_t handler[OPCODES_MAX];
    const char *opcode[OPCODES_MAX]; /* in the binary */
    uint64_t insns_count;            /* 0 if the build does not count them */
    int32_t frame;                   /* in an execution context */
    int32_t pc;                      /* in a frame */
};

struct method_layout {
    bool is_known;
    int32_t body; /* in an instruction sequence */
    int32_t path; /* these three in its body */
    int32_t label;
    int32_t line;
};

/* An array of 64-bit counters that a JIT keeps. */
struct counter_table {
    uint64_t address;
    size_t count;
};

/* One of a JIT's counters, and the series that it feeds. */
struct counter_use {
    size_t index;
    int metric;
    char *label;
};

struct jit_layout {
    bool is_known;
    uint64_t enabled; /* the address of its switch; 0 if the JIT is not built in */
    uint64_t stats;   /* the address of the byte that the stats option sets */
    struct counter_table counters;
    VECTOR(struct counter_use) uses;
};

struct yjit_layout {
    struct jit_layout jit;
    struct counter_table exits;
    size_t code_gc_index;
    uint64_t codegen; /* an address in CodegenGlobals */
    uint64_t allocator;
    struct operand shape_count;
    bool has_exit_probes;
};

struct ruby_layout {
    int series;
    struct heap_layout heap;
    struct interpreter_layout interpreter;
    struct method_layout method;
    struct yjit_layout yjit;
    struct jit_layout zjit;
};

/* Totals that go on rising when the program resets the counters behind them. */
struct running_totals {
    uint64_t last[COUNTERS_MAX];
    uint64_t total[COUNTERS_MAX];
};

struct ruby_state {
    struct running_totals counters;
    struct running_totals exits;
    uint64_t retired_in_yjit;
    uint64_t starting_until; /* a new process may yet act on its options */
    uint64_t collections;
    bool refused_kinds;
    bool refused_objects;
    bool missed_exits;      /* their probes were off at the last sample */
    uint64_t outlined_code; /* where YJIT's starts, or 0 */
    bool has_regions;       /* they were read since the last sample */
    struct address_range jit_regions[JIT_REGIONS_MAX];
};

/* ruby.c */
bool ruby_evaluate(const struct instance *instance, struct operand operand, uint64_t *value);
bool ruby_read(const struct instance *instance, uint64_t global, void *buffer, size_t size);
void ruby_lacks(const struct instance *instance, const int *metrics, size_t count,
                const char *reason);
/* Copies a Rust string out of the binary. False unless it could be a counter's name. */
bool ruby_text(const struct binary *binary, uint64_t address, uint64_t length, char *text,
               size_t size);

/* heap.c */
#define DURING_GC_BIT 5
void heap_plan(struct study *study);
bool heap_sample(const struct instance *instance);
struct operand heap_field(const struct heap_layout *heap, int32_t offset, uint8_t size);
struct operand heap_during_gc(const struct heap_layout *heap);
struct operand heap_latest_info(const struct heap_layout *heap);

/* pauses.c */
void pauses_plan(struct study *study);
void pauses_record(const struct instance *instance, const struct tally *tally);

/* interpreter.c */
void interpreter_plan(struct study *study);
struct operand interpreter_frame(const struct ruby_layout *layout, struct operand context);
const char *interpreter_opcode(const struct interpreter_layout *interpreter, uint64_t handler);

/* method.c */
void method_plan(struct study *study);
/* The body of an instruction sequence, which unlike the sequence is never moved. */
struct operand method_of_iseq(const struct ruby_layout *layout, struct operand iseq);
struct operand method_running_in(const struct ruby_layout *layout, struct operand context);
/* "label path:line". False if the method, or the process, is gone. */
bool method_name(const struct instance *instance, uint64_t body, char name[METHOD_NAME_SIZE]);

/* jit.c */
void jit_plan(struct study *study);
bool jit_sample(const struct instance *instance);
void jit_free(struct jit_layout *jit);
/* Finds the two tables that `reset` clears, in its order, and the byte that `stats_p` tests. */
bool jit_find_tables(const struct study *study, uint64_t reset, uint64_t stats_p,
                     struct jit_layout *jit, struct counter_table tables[2]);
void jit_use(struct jit_layout *jit, size_t index, int metric, const char *label);
/* Reads the counters into the state, and reports those that are in use. */
bool jit_read(const struct instance *instance, const struct jit_layout *jit, bool *has_stats,
              bool *was_reset);
void jit_accumulate(struct running_totals *totals, const uint64_t *now, size_t count,
                    bool was_reset);

/* yjit.c */
bool yjit_plan(struct study *study);
bool yjit_sample(const struct instance *instance);

/* yjit_memory.c */
void yjit_memory_plan(struct study *study);
void yjit_memory_sample(const struct instance *instance);
/* Sets `outlined_code` in the state, without waiting for a sample. */
bool yjit_memory_locate(const struct instance *instance);

/* yjit_probes.c; the arguments are the addresses of the counters that the probed code adds to. */
void yjit_probes_plan(struct study *study, uint64_t compile_time, uint64_t invalidation_count);
void yjit_record_compile(const struct instance *instance, const struct tally *tally);
void yjit_record_invalidation(const struct instance *instance, const struct tally *tally);

/* exits.c */
bool exits_plan(struct study *study);
void exits_record(const struct instance *instance, const struct tally *tally);

/* zjit.c */
bool zjit_plan(struct study *study);
bool zjit_sample(const struct instance *instance);

/* cpu_share.c */
void cpu_share_plan(struct study *study);
void cpu_share_record(const struct instance *instance, const struct tally *tally);
