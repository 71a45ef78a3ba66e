/* What the parts of the Node runtime share. */
#pragma once

#include "runtime/node/v8.h"
#include "runtime/runtime.h"

enum node_hook {
    HOOK_COLLECTION,
    HOOK_MARKING_STEP,
    HOOK_SPARKPLUG,
    HOOK_MAGLEV,
    HOOK_TURBOFAN,
    HOOK_DEOPT,
};

/* V8 keeps a deoptimisation's reason in one byte. */
#define DEOPT_REASONS 256

struct node_layout {
    unsigned major;
    bool has_pauses;
    bool has_heap_sizes;
    bool has_compile_times;
    bool has_deopt_reasons;
    uint64_t deopt_reasons[DEOPT_REASONS]; /* the addresses of their names */
};

#define NODE_NO_SYMBOLS "this build lacks symbols for V8's internals; use one that is not stripped"
#define NODE_UNKNOWN_LAYOUT "the layout of this V8 is not recognised; a newer jitstat may know it"

/* Probes a function's entry. */
bool node_probe(struct plan *plan, const struct v8 *v8, enum v8_function function,
                struct site site);

/* The group's probes give the metric, unless there is a reason why it is `lacking`. */
void node_declare(struct plan *plan, enum group group, int metric, const char *source,
                  const char *lacking);

/* An enumeration that a function takes, whose register holds `size` bytes and then anything. */
static inline struct operand node_enum_argument(unsigned index, unsigned size)
{
    return operand_bits(operand_argument(index), 0, (1ULL << size * 8) - 1);
}

void node_plan_gc(struct plan *plan, const struct v8 *v8, struct node_layout *layout);
void node_record_collection(const struct instance *instance, const struct tally *tally);
void node_record_marking_step(const struct instance *instance);

void node_plan_compilers(struct plan *plan, const struct v8 *v8, struct node_layout *layout);
void node_record_compilation(const struct instance *instance, const struct tally *tally);

void node_plan_deopts(struct plan *plan, const struct v8 *v8, struct node_layout *layout);
void node_record_deopt(const struct instance *instance, const struct tally *tally);
