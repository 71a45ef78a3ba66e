/* Runs the real programs against functions of the test itself. */
#pragma once

#include "probe/link.h"
#include "unit.h"

struct rig {
    struct engine *engine;
    struct binary *self;
    uint64_t bias;
    struct plan plan;
    struct loaded_plan loaded;
    struct link link;
    uint32_t life;
    tally_list tallies;
};

/* The test's own program, and where an address in the running test lies in it. */
struct binary *self_open(void);
uint64_t self_address(const void *pointer);

/* Starts the engine, and watches this process. */
struct rig *rig_new(struct engine_options options);
void rig_free(struct rig *rig);

void rig_probe(struct rig *rig, const void *function, struct site site);
void rig_attach(struct rig *rig);
/* Drains into `tallies`, in place of what was there. Returns the sum of their counts. */
uint64_t rig_drain(struct rig *rig);
struct account rig_account(const struct rig *rig);
