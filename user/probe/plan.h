/* What to probe in one binary. It is made once, and serves every process that maps the file. */
#pragma once

#include "catalogue.h"
#include "probe/operand.h"
#include "target/usdt.h"

/* A runtime numbers its hooks from 0 to below this; the rest belong to --usdt. */
#define HOOK_USDT 128
#define PLAN_SITES_MAX 2048

/* Each group is attached, and throttled by the budget, as one. */
enum group {
    GROUP_GC,
    GROUP_JIT,
    GROUP_EXITS,
    GROUP_OTHER,
    GROUP_USDT,    /* never throttled */
    GROUP_SAMPLER, /* not for runtimes' probes: the timer of --cpu-share, and snapshots */
    GROUP_COUNT,
};

struct planned_site {
    uint64_t address;
    uint64_t offset;    /* in the file */
    uint64_t semaphore; /* the file offset of a USDT semaphore, or 0 */
    struct site site;
};

struct plan {
    struct binary *binary;
    char version[32];
    VECTOR(struct planned_site) sites;
    usdt_list usdt; /* all that the binary has */
    /* The functions that were probed last, since most get several sites. */
    struct function decoded[8];
    unsigned decoded_count;

    /* Static text, one of the two for each metric that applies: its source, or why it has none. */
    const char *source[METRIC_MAX];
    const char *unavailable[METRIC_MAX];

    /* A group that may fire very often. It never traps in a process that is not watched. */
    bool expensive[GROUP_COUNT];
    /* The metrics that each group's probes feed, which become estimates when it is throttled. */
    bool feeds[GROUP_COUNT][METRIC_MAX];

    /* Run for --cpu-share on each timer sample of the process; its only register is the pc. */
    struct site sampler;
    bool has_sampler;
};

/* The function around an address, valid until the next call; empty if it cannot be decoded. */
const struct function *plan_function(struct plan *plan, uint64_t address);
/*
 * Probes the instruction at `address`, or a cheaper one that runs exactly when it does and sees
 * the same operands. False, with nothing added, unless decoding proves that one starts there.
 */
bool plan_probe(struct plan *plan, uint64_t address, const struct site *site);
/* The same, in a function that is already decoded. */
bool plan_probe_in(struct plan *plan, const struct function *function, uint64_t address,
                   const struct site *site);
/* Probes each site of a USDT probe. False, adding nothing, if it or a used argument is absent. */
bool plan_probe_usdt(struct plan *plan, const char *provider, const char *name,
                     const struct site *site);
/* Takes back the sites of a hook that turned out to be incomplete. */
void plan_drop_hook(struct plan *plan, uint8_t hook);

/* A metric comes from the probes of a group; `source` is for `jitstat doctor`. */
void plan_probes_give(struct plan *plan, enum group group, int metric, const char *source);
/* A metric comes from the runtime's own memory. */
void plan_memory_gives(struct plan *plan, int metric, const char *source);
void plan_lacks(struct plan *plan, int metric, const char *reason);

void plan_init(struct plan *plan, struct binary *binary);
/* Gives back the memory that planning took. */
void plan_rest(struct plan *plan);
void plan_free(struct plan *plan);
