#pragma once

#include <stdckdint.h>
#include <stdint.h>

/* Stops at the largest value, so that a target that lies cannot make a total fall. */
static inline void amount_add(uint64_t *amount, uint64_t more)
{
    if (ckd_add(amount, *amount, more))
        *amount = UINT64_MAX;
}
