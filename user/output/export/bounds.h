/* The fixed buckets of an exported histogram. Each bound is an edge of bucket.h, so is exact. */
#pragma once

#include <stddef.h>

#include "report/values.h"

#define BOUNDS_MAX 81

struct bounds {
    uint32_t first; /* the bucket whose upper edge is the lowest bound */
    uint32_t step;
    size_t count;
};

struct bounds bounds_of(int metric);
/* A bound, in the unit that the metric is kept in. */
double bounds_edge(const struct bounds *bounds, size_t index);
/* Fills in the count up to each bound from the one before, and then the count above the last. */
void bounds_count(const struct bounds *bounds, const struct cell *cell,
                  uint64_t counts[BOUNDS_MAX + 1]);
