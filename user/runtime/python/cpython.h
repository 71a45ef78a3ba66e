/* What the parts of the CPython runtime share. */
#pragma once

#include "runtime/runtime.h"

/* As Py_Version spells the first release candidate, from which a series keeps its layout. */
#define PYTHON_SERIES(minor) (0x030000c1U | (minor) << 16)

#define GENERATIONS 3

enum python_hook {
    HOOK_COLLECTION, /* a span; label 0 is the generation */
    HOOK_FREED,      /* objects; label 0 is the generation */
    HOOK_COMPILE,    /* a span; label 0 is the optimizer's result */
    HOOK_INVALIDATE,
};

enum python_symbol {
    SYMBOL_VERSION,
    SYMBOL_RUNTIME,
    SYMBOL_INVOKE_CALLBACK,
    SYMBOL_DO_CALLBACK,
    SYMBOL_OPTIMIZE,
    SYMBOL_UOP_OPTIMIZE,
    SYMBOL_EXECUTOR_INVALIDATE,
    SYMBOL_EXECUTOR_CLEAR,
    SYMBOL_COUNT,
};

/* What is known of a binary while it is planned. */
struct python_build {
    uint32_t version; /* Py_Version, or 0 before 3.11 */
    unsigned series;  /* the minor version if its layout is known, or 0 */
    struct symbol symbols[SYMBOL_COUNT];
};

static inline const char *generation_kind(uint64_t generation)
{
    return generation == GENERATIONS - 1 ? "full" : "young";
}
