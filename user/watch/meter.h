/* The numbers of one process that has something to measure. */
#pragma once

#include "runtime/ledger.h"
#include "watch/binding.h"
#include "watch/scene.h"

typedef VECTOR(struct binding) binding_list;

struct meter {
    struct scene *scene;
    uint32_t life;
    struct subject subject;
    struct sink sink;
    struct instance instance;
    const struct image *image; /* of the runtime, once that is planned */
    const char *source[METRIC_MAX];
    struct account account; /* as last seen */
    bool has_history;       /* the runtime's totals began before the watch, and are yet unread */
    bool announced;
    bool readable;     /* a sample has succeeded */
    bool active;       /* it has had tallies since its last sample */
    bool stale;        /* which metrics are available may have changed */
    uint64_t attached; /* by clock_now(), like the rest */
    uint64_t reported; /* up to when */
    uint64_t ended;    /* 0 while it runs */
};

struct meter *meter_new(struct scene *scene, uint32_t life, pid_t pid);
void meter_free(struct meter *meter);

/* `memory` is taken over. */
void meter_set_runtime(struct meter *meter, const struct image *image, struct memory *memory);
/* Makes a child's meter go on from its parent's, at the counters that it was born with. */
void meter_inherit(struct meter *meter, const struct meter *parent, struct memory *memory);

/* Reads the runtime's counters. Returns whether it now says anything else of itself. */
bool meter_sample(struct meter *meter);
/* Reads them as they were at the process's end. */
void meter_sample_last(struct meter *meter);
void meter_book(struct meter *meter, const struct account *account);
void meter_record(struct meter *meter, const struct tally *tally, double weight);
/* Hands a slow event to the outputs. */
void meter_preview(struct meter *meter, const struct tally *tally);

/* Works out which metrics are available, and which are estimates in this interval. */
void meter_review(struct meter *meter, const binding_list *bindings);
/* Marks what a group of probes gives in this interval. */
void meter_mark_estimates(struct meter *meter, const struct binding *binding, enum group group);
/* Whether a counter has moved in this interval. */
bool meter_has_counted(const struct meter *meter, int metric);
void meter_announce(struct meter *meter);
/* Adds the interval up to `now` to `total`, and describes it. */
struct process_report meter_report(const struct meter *meter, struct values *total, uint64_t now);
void meter_next_interval(struct meter *meter, uint64_t now);
