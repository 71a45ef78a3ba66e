/* PerfData: the counters that jstat shows, read from the process rather than from its file. */
#pragma once

#include "target/memory.h"

/* The JVM allows 2 MiB, and uses 32 or 64 KiB. */
#define PERFDATA_SIZE_MAX (2 << 20)

/*
 * Finds where the 64-bit counters called `names` lie in the region at `start`. An address stays as
 * it was if there is no such counter yet. False if the region is unreadable or makes no sense.
 */
bool perfdata_find(struct memory *memory, uint64_t start, const char *const *names, size_t count,
                   uint64_t *addresses);
