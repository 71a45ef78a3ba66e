/* A runtime is one folder that implements this, and one row in runtime.c. */
#pragma once

#include "probe/plan.h"
#include "probe/tally.h"
#include "runtime/sink.h"
#include "target/memory.h"

/* One process that runs the runtime. */
struct instance {
    const void *layout; /* what `plan` learned of the binary */
    void *state;        /* `state_size` bytes of the runtime's own, zeroed; a fork copies them */
    const struct binary *binary;
    struct memory *memory;
    struct sink *sink;
};

struct runtime {
    const char *name;
    /* A dynamic symbol that the runtime's binary defines, and no other. */
    const char *marker;
    /* An exported function that frees the counters as the process ends. May be nullptr. */
    const char *shutdown;
    size_t layout_size;
    size_t state_size;

    /*
     * Studies the binary, once for all processes: fills in the zeroed `layout`, adds the probes,
     * and says of each metric where it comes from or why it is missing. `memory` is the first
     * process seen. Returns false if that has not yet initialised what is needed; the plan is
     * then thrown away and made again shortly.
     */
    bool (*plan)(struct plan *plan, void *layout, struct memory *memory);
    /* Frees what the layout points to. May be nullptr. */
    void (*free_layout)(void *layout);

    /* Turns a tally into metrics. Tallies come in order of time, perhaps after the process ended.
     */
    void (*record)(const struct instance *instance, const struct tally *tally);
    /*
     * Reads the runtime's own counters: at attach, at each tick and at the end. A runtime that is
     * still starting has none, which is no failure. Returns false if memory that should be there
     * could not be read. May be nullptr.
     */
    bool (*sample)(const struct instance *instance);
};

/* nullptr if the binary holds no known runtime. */
const struct runtime *runtime_of(const struct binary *binary);
