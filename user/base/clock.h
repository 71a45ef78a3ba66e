/* Time, always in nanoseconds. */
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now = {};

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The clock that BPF programs read. Every duration comes from it. */
static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* The time since the epoch of a moment on that clock. */
static inline uint64_t clock_wall(uint64_t monotonic)
{
    return clock_read(CLOCK_REALTIME) - clock_now() + monotonic;
}

static inline struct timeval clock_timeval(uint64_t duration)
{
    return (struct timeval){(time_t)(duration / SECOND), (long)(duration % SECOND / MICROSECOND)};
}
