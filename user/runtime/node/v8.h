/* The functions of V8 that are probed or studied, and what their code shows of V8's objects. */
#pragma once

#include "target/code.h"

enum v8_function {
    V8_NODE_VERSION,

    V8_COLLECT,
    V8_STOP_PAUSE,
    V8_START_IN_SAFEPOINT,
    V8_STOP_IN_SAFEPOINT,
    V8_MARKING_STEP,
    V8_ADD_MARKING_STEP,

    V8_SPARKPLUG_NEW,
    V8_ASSEMBLER_FREE,
    V8_MAGLEV_JOB,
    V8_MAGLEV_STATS,
    V8_TURBOFAN_STATS,

    V8_DEOPTIMIZER_NEW,
    V8_NOTIFY_DEOPTIMIZED,
    V8_PROCESS_DEOPT_REASON,
    V8_DEOPT_REASON_TO_STRING,

    /* From here on, calls to the function are recognised. */
    V8_CALLEES,
    V8_SIZE_OF_OBJECTS = V8_CALLEES,
    V8_IN_MILLISECONDS,
    V8_IN_MICROSECONDS,
    V8_GET_DEOPT_INFO,

    V8_FUNCTION_COUNT,
    V8_OTHER = V8_FUNCTION_COUNT,
};

/* A pointer to one of the callees, through which a shared library calls it. */
struct v8_slot {
    uint64_t address;
    enum v8_function callee;
};

struct v8 {
    const struct binary *binary;
    uint64_t address[V8_FUNCTION_COUNT]; /* 0 for a function that has no symbol */
    VECTOR(struct v8_slot) slots;
};

void v8_open(struct v8 *v8, const struct binary *binary);
void v8_close(struct v8 *v8);

/* The function that an instruction calls, or V8_OTHER. */
enum v8_function v8_callee(const struct v8 *v8, const struct insn *insn);

/* What a function does with one field of the object that its first argument points to. */
struct field_use {
    int32_t offset;
    uint8_t stored; /* the bytes written, or 0 if the field's address is passed to `callee` */
    enum v8_function callee; /* of a store, the function whose result it is */
};

typedef VECTOR(struct field_use) field_uses;

/* Appends the uses on all of a function's direct paths. */
void v8_field_uses(const struct v8 *v8, enum v8_function function, field_uses *uses);
