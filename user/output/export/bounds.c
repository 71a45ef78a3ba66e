#include "output/export/bounds.h"

#include <string.h>

#include "bucket.h"

/* From 2^low to 2^high seconds, or as many nanoseconds' worth of another unit. */
static struct bounds span(int low, int high, uint32_t per_octave)
{
    return (struct bounds){BUCKET_SECOND + low * BUCKETS_PER_OCTAVE,
                           BUCKETS_PER_OCTAVE / per_octave, (high - low) * per_octave + 1};
}

struct bounds bounds_of(int metric)
{
    const struct metric *declared = catalogue_get(metric);

    switch (declared->unit) {
    case UNIT_SECONDS: /* 15 µs to 16 s. Labels multiply the series, so they get fewer bounds. */
        return span(-16, 4, declared->label ? 2 : 4);
    case UNIT_MB_PER_SECOND: /* about 1 MB/s to 250 GB/s */
        return span(-20, -2, 1);
    default:
        return span(-29, 10, 1);
    }
}

double bounds_edge(const struct bounds *bounds, size_t index)
{
    return bucket_edge(bounds->first + index * bounds->step);
}

void bounds_count(const struct bounds *bounds, const struct cell *cell,
                  uint64_t counts[BOUNDS_MAX + 1])
{
    uint64_t left = cell->count;
    size_t index = 0;

    memset(counts, 0, (bounds->count + 1) * sizeof(*counts));
    vector_each(bin, &cell->histogram.bins) {
        uint64_t count = bin->count < left ? bin->count : left;

        while (index < bounds->count && bin->bucket > bounds->first + index * bounds->step)
            index++;
        counts[index] += count;
        left -= count;
    }
    counts[bounds->count] += left;
}
