/* Runs the real programs against functions of the test itself. */
#pragma once

#include "probe/link.h"
#include "unit.h"

struct trial {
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
struct trial *trial_new(struct engine_options options);
void trial_free(struct trial *trial);

void trial_probe(struct trial *trial, const void *function, struct site site);
void trial_attach(struct trial *trial);
/* Drains into `tallies`, in place of what was there. Returns the sum of their counts. */
uint64_t trial_drain(struct trial *trial);
struct account trial_account(const struct trial *trial);
