/*
 * Sums the deltas of processes into accounts, one for each set of series that is exported.
 * Every delta goes to exactly one account, so no counter falls and none is counted twice.
 */
#pragma once

#include <uthash.h>

#include "base/clock.h"
#include "cli/options.h"
#include "report/report.h"

/* Accounts of a service on the host. Further services are summed as "other". */
#define BOOKS_SERVICES_MAX 256
/*
 * Accounts of a container or a process: in all, and those that have ended. While either limit is
 * reached, a newcomer is summed into its service's account.
 */
#define BOOKS_TRANSIENT_MAX 2048
#define BOOKS_ENDED_MAX 128
/* How long an ended account waits for scrapers. */
#define BOOKS_LINGER (300 * SECOND)

/* Compared as bytes, so the text is padded with zeros. */
struct source {
    char service[128];
    char runtime[16];
    char container[65];
    char pod[37];
    pid_t pid;        /* 0 for a sum of processes */
    uint64_t created; /* of that process */
};

struct account {
    struct source source;
    char version[32]; /* of the runtime, if the source is one process */
    struct values values;
    uint64_t start;    /* of the time that the counters cover, since the epoch */
    uint64_t silence;  /* how long ago a process last reported to it */
    size_t live;       /* processes that have not ended */
    struct values now; /* the report that is being added */
    UT_hash_handle hh;
};

/* Set `options` and zero the rest. */
struct books {
    const struct options *options;
    bool sum_containers;
    struct account *accounts;
    uint64_t time; /* of the latest report */
    size_t services;
    size_t transient;
    size_t ended;
};

#define books_each(item, books) \
    for (const struct account *(item) = (books)->accounts; (item); (item) = (item)->hh.next)

/* Where a process's numbers belong, if there is room. */
void books_source(const struct books *books, const struct subject *subject, struct source *source);
void books_add(struct books *books, const struct report *report);
/* For scraped totals: forgets what ended BOOKS_LINGER ago. */
void books_expire(struct books *books);
/* Follows a push: forgets what has ended and, if the push was of deltas, restarts the counters. */
void books_settle(struct books *books, bool deltas);
void books_free(struct books *books);

/* False for a ratio of nothing, and for the empty unlabelled part of a metric that has labels. */
bool series_is_exported(const struct values *values, const struct series *series);

#define exported_each(item, values, metric) \
    values_each_of(item, values, metric)    \
        if (series_is_exported(values, item))

/* The `pid` tag of a source, or nullptr without --per-process. */
const char *books_pid(const struct books *books, const struct source *source, char text[16]);
