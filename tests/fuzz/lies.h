/*
 * A real, stopped runtime, as it would look if it lied. Its binary and its heap are far too large
 * to mutate whole, so an honest pass first notes what the reader looks at, and an input is a list
 * of changes to those places. The process itself is only read.
 */
#pragma once

#include "runtime/runtime.h"

struct lie {
    uint8_t place; /* an enum place, modulo their number */
    uint8_t manner;
    uint16_t position; /* within the read */
    uint32_t read;     /* which of the honest pass's reads */
    uint64_t value;
};

enum place {
    PLACE_MEMORY,
    PLACE_FILE,
    PLACE_SYMBOL, /* the answer to a look-up */
    PLACE_TALLY,  /* left to the caller */
    PLACE_COUNT,
};

struct liar {
    const struct runtime *runtime;
    struct binary *binary; /* a copy */
    struct memory *memory;
};

/* Opens the process that JITSTAT_FUZZ_PID names, and begins the honest pass. */
struct liar liar_open(void);
/* Keeps later lies away from what has been read so far. */
void liar_forget(void);
/* Ends the honest pass, and takes back the earlier lies. `places` is a mask of 1 << place. */
void liar_tell(const struct lie *lies, size_t count, unsigned places);
/* What a lie makes of a value in memory: a constant, a near miss, or another place's address. */
uint64_t lie_about(const struct lie *lie, uint64_t truth);

/* Samples twice, and records tallies made from the lies. */
void liar_run(const struct liar *liar, const struct plan *plan, const void *layout,
              const struct lie *lies, size_t count);
