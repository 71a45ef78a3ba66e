/* What only the person at the terminal sees: names of methods, and the worst single events. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"

#define FINDINGS_STALLS 5
/* The most names that a ranking keeps. Past it the lowest are dropped. */
#define RANKING_MAX 1024

/* One pause, safepoint or compilation. */
struct stall {
    int metric;
    pid_t pid;
    pid_t tid;
    uint64_t time; /* when it began, since the epoch */
    uint64_t duration;
    char detail[160]; /* clean text: its kind and cause, or its method */
};

enum ranking {
    RANKING_EXITS,         /* methods by exits, summed */
    RANKING_INVALIDATIONS, /* methods by invalidations, summed */
    RANKING_COMPILE_TIME,  /* methods by their longest compilation, in nanoseconds */
    RANKING_COUNT,
};

struct rank {
    char *name; /* clean text */
    uint64_t value;
    bool estimated;
};

/* Zeroed findings are empty. */
struct findings {
    VECTOR(struct stall) stalls; /* the longest FINDINGS_STALLS of each metric, longest first */
    VECTOR(struct rank) rankings[RANKING_COUNT]; /* in no order that a reader may rely on */
};

void findings_add_stall(struct findings *findings, const struct stall *stall);
void findings_rank(struct findings *findings, enum ranking ranking, const char *name,
                   uint64_t value, bool estimated);
void findings_merge(struct findings *into, const struct findings *from);
void findings_free(struct findings *findings);
