#include "report/histogram.h"

#include <math.h>

#include "base/clock.h"
#include "bucket.h"
#include "report/amount.h"
#include "report/sorted.h"

static int compare_bucket(const void *key, const void *item)
{
    return *(const uint32_t *)key > ((const struct bin *)item)->bucket;
}

void histogram_add(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    if (!count)
        return;

    size_t at = sorted_find(&histogram->bins, &bucket, compare_bucket);

    if (at == histogram->bins.count || histogram->bins.items[at].bucket != bucket)
        *sorted_insert(&histogram->bins, at) = (struct bin){.bucket = bucket};
    amount_add(&histogram->bins.items[at].count, count);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    vector_each(bin, &from->bins)
        histogram_add(into, bin->bucket, bin->count);
}

void histogram_free(struct histogram *histogram)
{
    vector_free(&histogram->bins);
}

static double value_at(double bucket)
{
    return SECOND * exp2((bucket - BUCKET_SECOND) / BUCKETS_PER_OCTAVE);
}

double bucket_edge(uint32_t bucket)
{
    return bucket ? value_at(bucket) : 0;
}

/* The geometric middle is within 2.2% of every member. */
double bucket_middle(uint32_t bucket)
{
    return bucket ? value_at(bucket - 0.5) : 0;
}
