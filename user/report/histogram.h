/* A sparse histogram over the buckets of bucket.h. A zeroed one is empty. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct bin {
    uint32_t bucket;
    uint64_t count;
};

struct histogram {
    VECTOR(struct bin) bins; /* by rising bucket, none of them empty */
};

void histogram_add(struct histogram *histogram, uint32_t bucket, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_free(struct histogram *histogram);

/* A bucket's upper edge, and the value that stands for its members, in their own unit. */
double bucket_edge(uint32_t bucket);
double bucket_middle(uint32_t bucket);
