/* The numbers behind gc.get_stats(), read from the memory of each interpreter in a process. */
#pragma once

#include "runtime/python/cpython.h"

#define INTERPRETERS_MAX 64

struct counters_layout {
    uint64_t runtime;    /* the address of _PyRuntime, or 0 if the counters were not found */
    uint64_t main_stats; /* the main interpreter's gc.generation_stats, which lies inside it */
    uint64_t first_offset;
    uint64_t next_offset;
    unsigned ring[GENERATIONS]; /* since 3.15, how many records are kept of each generation */
};

struct gc_counts {
    uint64_t collections[GENERATIONS];
    uint64_t collected[GENERATIONS];
};

struct interpreter {
    uint64_t stats; /* the address of its gc.generation_stats */
    struct gc_counts counts;
};

struct counters_state {
    struct gc_counts total; /* of every interpreter seen, ended ones included */
    struct interpreter last[INTERPRETERS_MAX];
    size_t count;
};

/* Finds the counters from the binary alone. False if its layout is not as expected. */
bool counters_plan(const struct binary *binary, const struct python_build *build,
                   struct counters_layout *layout);
/* Feeds gc.collections and gc.freed_objects. False if the memory could not be read. */
bool counters_sample(const struct instance *instance, const struct counters_layout *layout,
                     struct counters_state *state);
