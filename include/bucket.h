/*
 * Histogram buckets, shared by the BPF programs and user space.
 *
 * Bucket b holds the nanosecond values in (2^((b - BUCKET_SECOND - 1) / 16),
 * 2^((b - BUCKET_SECOND) / 16)] seconds: the edges of an OpenTelemetry exponential histogram of
 * scale 4. A bucket is 4.4% wide. Bucket 0 holds zero alone.
 */
#pragma once

#include <linux/types.h>

#define BUCKETS_PER_OCTAVE 16
#define BUCKET_SECOND 479 /* the bucket whose upper edge is one second */
#define BUCKET_COUNT (64 * BUCKETS_PER_OCTAVE + 2)

static inline __u64 bucket_is_past(__u64 mantissa, const __u64 *edges, __u64 index)
{
    /* Linux 6.1's verifier loses the index's bounds, so the compiler must keep the modulo. */
    __asm__("" : "+r"(index));
    return (edges[index % BUCKETS_PER_OCTAVE] - mantissa) >> 63;
}

/* Free of branches, so that the verifier has one path to walk. */
static inline __u32 bucket_of(__u64 value)
{
    /* The edges within any one octave of nanoseconds, scaled to lie in [2^62, 2^63). */
    static const __u64 edges[BUCKETS_PER_OCTAVE] = {
        0x40ffd3d4aa4e5371, 0x43e0891ac1b68b51, 0x46e1dc4b00b253ec, 0x4a053f1412cfd9c1,
        0x4d4c3382a6a891c8, 0x50b84cbaefd833ab, 0x544b2fba5f832838, 0x58069421f08306e1,
        0x5bec4509686ecf50, 0x5ffe21dbf3025491, 0x643e1f3e81e6df61, 0x68ae48005f908e0f,
        0x6d50be1668caaaed, 0x7227bba165ab71ee, 0x7735940000000000, 0x7c7cb4ecdad5fca4,
    };
    __u64 rest = value;
    __u64 octave = 0;

    if (!value)
        return 0;
    for (__u64 step = 32; step; step /= 2) {
        __u64 shift = (-(rest >> step) >> 63) * step;

        rest >>= shift;
        octave += shift;
    }

    __u64 mantissa = (value << (63 - octave)) >> 1;
    __u64 passed = 0;

    for (__u64 step = BUCKETS_PER_OCTAVE / 2; step; step /= 2)
        passed += bucket_is_past(mantissa, edges, passed + step - 1) * step;
    passed += bucket_is_past(mantissa, edges, passed);
    return (__u32)(octave * BUCKETS_PER_OCTAVE + 1 + passed);
}
