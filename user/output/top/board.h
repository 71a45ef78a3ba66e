/* What top remembers of each process. A row holds no heap pointer, so assignment copies it. */
#pragma once

#include "report/report.h"

#define HISTORY_MAX 64
#define LEADERS_MAX 10
#define EVENTS_MAX 16
#define BAND_COUNT 10

/* What has a sparkline. */
enum track {
    TRACK_PAUSE,
    TRACK_COMPILES,
    TRACK_EXITS,
    TRACK_COUNT,
};

struct trend {
    uint64_t history[HISTORY_MAX]; /* an amount per interval, the latest first */
    uint64_t total;
    bool available;
    bool estimated; /* the latest amount */
    bool total_estimated;
    const char *reason; /* static text: why it is not available, if the runtime said */
};

struct leader {
    char name[96];
    uint64_t value;
    bool estimated;
};

/* The highest values, in falling order. */
struct leaders {
    struct leader items[LEADERS_MAX];
    size_t count;
};

struct row {
    uint64_t id;
    pid_t pid;
    const char *runtime;
    char build[64]; /* version and features */
    char name[64];
    bool ended;

    size_t intervals; /* how much of each history is filled */
    struct trend trends[TRACK_COUNT];
    uint64_t duration; /* of the latest interval */
    uint64_t longest;  /* pause in it */

    uint64_t total_duration;
    struct {
        uint64_t count, p50, p99, max;
        uint64_t bands[BAND_COUNT];
    } pauses;
    struct leaders reasons;          /* of exits */
    struct leaders methods;          /* by exits */
    struct stall events[EVENTS_MAX]; /* the latest first */
    size_t event_count;
};

/* A zeroed board is empty. */
struct board {
    VECTOR(struct row) rows; /* by rising id */
    uint64_t time;           /* of the latest report, since the epoch; 0 before the first */
};

void board_attach(struct board *board, const struct subject *subject);
/* Also drops the rows that had ended by the report before, except the one whose id is `keep`. */
void board_report(struct board *board, const struct report *report, const uint64_t *keep);
void board_stall(struct board *board, const struct stall *stall);
void board_copy(struct board *into, const struct board *from);
void board_free(struct board *board);

/* The longest pause that a band holds, in nanoseconds. The last band has no such edge. */
uint64_t band_edge(int band);
