/* The table's columns: what each shows, and how. */
#pragma once

#include "output/text/page.h"
#include "report/format.h"

enum shown {
    SHOW_VALUE, /* a counter, as a count */
    SHOW_YOUNG,
    SHOW_FULL,  /* with concurrent collections beside it */
    SHOW_COUNT, /* a timer's count */
    SHOW_TIME,
    SHOW_MAX,
    SHOW_SHARE, /* of wall time */
    SHOW_RATIO,
};

struct column {
    char heading[48];
    int width;
    enum shown shown;
    int metric;
    const char *label; /* for SHOW_RATIO */
    int joined;        /* how many columns after it belong on the same line */
};

struct columns {
    VECTOR(struct column) list;
};

/* What one column shows of one process, or of several summed. A zeroed one is not available. */
struct figure {
    uint64_t amount;
    uint64_t beside; /* what a share is of, or the concurrent collections */
    bool available;
    bool estimated;
};

/* The columns of the fixed table, of --cpu-share and --usdt, and of the probes' cost. */
void columns_add_runtime(struct columns *columns);
void columns_add_requested(struct columns *columns, const struct options *options);
void columns_add_cost(struct columns *columns);

void figure_add(struct figure *figure, const struct column *column,
                const struct process_report *process);
struct formatted figure_text(const struct figure *figure, const struct column *column);
enum style figure_style(const struct figure *figure, const struct column *column);
