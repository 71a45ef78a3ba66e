/* The other side of a sink: the numbers of one process, as its owner keeps and reports them. */
#pragma once

#include "report/report.h"
#include "runtime/runtime.h"

/* What a runtime said of the process in its latest sample. */
struct remarks {
    const char *lacks[METRIC_BUILTIN_COUNT];
    const char *advice[ADVICE_MAX];
    char features[sizeof(((struct subject *)nullptr)->features)];
    bool skips[GROUP_COUNT];
};

enum sample_kind {
    SAMPLE_BASELINE, /* learn where the totals stand, and count nothing */
    SAMPLE_RUNNING,
    SAMPLE_FINAL, /* from a copy, which may be older than the sample before */
};

/* A zeroed sink is empty, and takes every total to have started from zero. */
struct sink {
    struct values delta;
    struct values total;
    struct values seen; /* the runtime's own totals, as last sampled */
    struct findings findings;
    struct remarks remarks;

    /* What the runtime is being asked, for as long as that takes. */
    enum sample_kind sample_kind;
    const struct tally *tally;
    double weight;
    struct stall *preview;

    double carry[2]; /* what rounding has left over of scaled amounts, and of scaled events */
};

typedef void (*recorder)(const struct instance *instance, const struct tally *tally);

/* Counts a tally `weight` times over. */
void ledger_record(const struct instance *instance, recorder record, const struct tally *tally,
                   double weight);
/* Describes a single slow event and counts nothing. False if it is no stall. */
bool ledger_preview(const struct instance *instance, recorder record, const struct tally *tally,
                    struct stall *stall);
bool ledger_sample(const struct instance *instance, const struct runtime *runtime,
                   enum sample_kind kind);

bool remarks_equal(const struct remarks *a, const struct remarks *b);

/* A metric is available if it has a source. These give each such a series, and the others none. */
void ledger_offer(struct sink *sink, const char *const *sources);
void ledger_withhold(struct sink *sink, const char *const *sources);
void ledger_mark_estimated(struct sink *sink, int metric);
/* Begins the next interval. Gauges keep their levels. */
void ledger_reset(struct sink *sink);
void ledger_free(struct sink *sink);
