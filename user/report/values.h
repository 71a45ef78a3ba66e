/* A set of series: the numbers of one process, or of several summed, over some stretch of time. */
#pragma once

#include <stdint.h>

#include "catalogue.h"
#include "report/histogram.h"

/* The most label values that one metric keeps in one set. Further ones are summed as "other". */
#define VALUES_LABEL_MAX 256

/*
 * counter, gauge: `sum` is the value.
 * timer:          all fields.
 * ratio:          `sum` over `count`.
 */
struct cell {
    uint64_t count;
    uint64_t sum;
    uint64_t max;
    struct histogram histogram;
    bool estimated; /* some of it was scaled up from short windows */
};

struct series {
    int metric;
    char *label; /* clean text, or nullptr for the part of the metric that has no label */
    struct cell cell;
};

/*
 * A zeroed set is empty. A metric without a series is not available; an available one that has
 * counted nothing has a zeroed series.
 */
struct values {
    VECTOR(struct series) series; /* by metric, then label, nullptr first */
};

/* Adds `from` to `into`, whatever the kind: gauges of several processes sum too. */
void cell_merge(struct cell *into, const struct cell *from);
void cell_free(struct cell *cell);

/* An amount as it is kept, in the unit that users see (seconds for nanoseconds). */
double metric_scale(int metric, double amount);
/* A counter, gauge or ratio, or a timer's sum, as users see it. False for a ratio of nothing. */
bool cell_value(int metric, const struct cell *cell, double *value);
/* The nearest-rank quantile of a timer, as kept and at most `max`. 0 if it is empty. */
uint64_t cell_quantile(const struct cell *cell, double quantile);

/* Finds or makes a series. The pointer holds until the set next changes. */
struct cell *values_cell(struct values *values, int metric, const char *label);
/* nullptr if there is no such series. */
const struct cell *values_find(const struct values *values, int metric, const char *label);
/* Sums a metric over its labels into `sum`, for cell_free(). False if it is not available. */
bool values_sum(const struct values *values, int metric, struct cell *sum);

/* Adds another process's values over the same time. */
void values_merge(struct values *into, const struct values *from);
/* Adds the next stretch of time: as a merge, but its gauges replace all the earlier ones. */
void values_advance(struct values *total, const struct values *delta);
/* Drops every series of a metric. */
void values_drop(struct values *values, int metric);
void values_free(struct values *values);

/* The first series of a metric, and the one after `series` in the same metric; nullptr at the end.
 */
const struct series *values_first(const struct values *values, int metric);
const struct series *values_next(const struct values *values, const struct series *series);

#define values_each(item, values) vector_each(item, &(values)->series)
#define values_each_of(item, values, metric)                                 \
    for (const struct series *(item) = values_first(values, metric); (item); \
         (item) = values_next(values, item))
