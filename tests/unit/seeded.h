/* Repeatable random numbers for property tests. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define for_each_seed(count) for (unsigned seed = 1; seed <= (count) && (srandom(seed), 1); seed++)

static inline uint64_t random_below(uint64_t limit)
{
    return ((uint64_t)random() << 33 ^ (uint64_t)random() << 16 ^ random()) % limit;
}

/* Below 2^bits, with every order of magnitude equally likely. */
static inline uint64_t random_magnitude(unsigned bits)
{
    return random_below(UINT64_MAX) >> (63 - random_below(bits));
}
