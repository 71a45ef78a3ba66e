/* What jitstat needs of libjvm's symbol table, gathered in one pass. */
#pragma once

#include "runtime/jvm/vmstructs.h"
#include "target/binary.h"

enum jvm_symbol {
    SYMBOL_SAFEPOINT_BEGIN,
    SYMBOL_SAFEPOINT_REACHED,
    SYMBOL_SAFEPOINT_END,
    SYMBOL_OPERATION,
    SYMBOL_OPERATION_QUEUE,
    SYMBOL_GC_BEGIN,
    SYMBOL_GC_END,
    SYMBOL_CAUSE_NAME,
    SYMBOL_HEAP_SUMMARY,
    SYMBOL_COMPILED,
    SYMBOL_TRAP,
    SYMBOL_TRAP_NAMES,
    SYMBOL_UNPACK_FRAMES,
    SYMBOL_MAKE_NOT_ENTRANT,
    SYMBOL_MAKE_NOT_ENTRANT_OR_ZOMBIE,
    SYMBOL_CLASS_LOADED,
    SYMBOL_CLASS_VERIFY,
    SYMBOL_EXITED_BYTES,
    SYMBOL_CODE_HEAP_USED,
    SYMBOL_COUNT,
};

struct named_range {
    struct address_range range;
    const char *name;
};

typedef VECTOR(struct named_range) named_ranges;

struct jvm_symbols {
    uint64_t exports[EXPORT_COUNT];
    struct symbol of[SYMBOL_COUNT]; /* zeroed where there is none */
    named_ranges classes;           /* virtual tables, by their class */
    named_ranges cycle_pauses;      /* functions that run a pause of a concurrent cycle */
    named_ranges invalidators;      /* functions that throw code away, by the reason they have */
};

/* The reason of code that gave way to a better compilation of the same method. */
extern const char invalidated_by_recompiling[];

void jvm_symbols_read(const struct binary *binary, struct jvm_symbols *symbols);
void jvm_symbols_free(struct jvm_symbols *symbols);

/* The name of the range that holds an address of the binary, or nullptr. */
const char *named_ranges_find(const named_ranges *ranges, uint64_t address);
