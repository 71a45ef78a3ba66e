/* What every output is given, once per tick. All text in it is clean (see text_clean). */
#pragma once

#include "report/findings.h"
#include "report/values.h"

#define ADVICE_MAX 8

/* A watched process. One that runs exec ends, and may begin again with the same PID. */
struct subject {
    uint64_t id; /* never reused */
    pid_t pid;
    pid_t parent;
    uint64_t created;    /* since the epoch */
    uint64_t attached;   /* since the epoch */
    const char *runtime; /* "ruby", "jvm", "python", "node" or "native" */
    char version[32];    /* empty if unknown */
    char features[32];   /* such as "+YJIT" or "G1"; may be empty, and may change */
    char program[32];
    char service[128];
    char container[65]; /* empty outside a container */
    char pod[37];
    /* Static text. A metric that does not apply to the runtime has no reason and no series. */
    const char *unavailable[METRIC_MAX];
    const char *advice[ADVICE_MAX]; /* static sentences, then NULLs */
};

struct process_report {
    const struct subject *subject;
    const struct values *delta;      /* this interval; gauges hold their latest level */
    const struct values *total;      /* since attach, this interval included */
    const struct findings *findings; /* since attach */
    uint64_t duration;               /* of the interval, as far as this process was watched */
    uint64_t total_duration;
    bool ended;                    /* its last report: it has gone, or jitstat is ending */
    const struct values *lifetime; /* the totals that the runtime itself keeps; may be nullptr */
};

/* Valid only during the call that hands it over. */
struct report {
    uint64_t time; /* the interval's end, since the epoch */
    uint64_t duration;
    const struct process_report *processes; /* in order of attach */
    size_t count;
    bool last; /* jitstat is ending */
};

#define report_each(item, report)                                   \
    for (const struct process_report *(item) = (report)->processes; \
         (item) && (item) < (report)->processes + (report)->count; (item)++)
