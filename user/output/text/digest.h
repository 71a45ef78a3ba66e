/* All that the summary keeps of any number of processes of one runtime, in bounded space. */
#pragma once

#include "output/text/page.h"
#include "output/text/roster.h"

/* The time that one metric took from the processes that have it. */
struct loss {
    uint64_t time;
    uint64_t watched;
    bool estimated;
    struct {
        pid_t pid;
        uint64_t time;
        uint64_t watched;
    } most; /* the process that lost the most */
};

/* A zeroed digest is empty. */
struct digest {
    struct roster roster;
    uint64_t begin; /* since the epoch */
    uint64_t end;
    struct values values;
    struct values fresh; /* of the processes added since digest_settle() */
    struct findings findings;
    struct loss pauses;
    struct loss compilation;
    struct loss probes;
    const char *unavailable[METRIC_MAX];
    VECTOR(const char *) advice;
};

void digest_add(struct digest *digest, const struct process_report *process, uint64_t time);
/* Follows the processes of one report. Their gauges replace those of processes long gone. */
void digest_settle(struct digest *digest);
void digest_copy(struct digest *copy, const struct digest *digest);
void digest_free(struct digest *digest);

void digest_print(const struct digest *digest, const struct page *page, const char *heading);
