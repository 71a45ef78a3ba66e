/*
 * A link under the budget.
 *
 * A tap runs freely, and its figures are exact, until a process has used up its credit. It then
 * alternates between a window of about a millisecond's cost and a rest, detached, long enough to
 * make up for that. A window's tallies are held until it ends, and then stand for half of the rest
 * before it and half of the rest after. A window that turns out cheap ends the throttling.
 */
#pragma once

#include "probe/link.h"

struct event;
struct event_base;

/* What taps need of the rest of the watcher. */
struct tap_host {
    struct event_base *loop;
    double budget;
    void *context;
    /* Drains the maps, and passes each tally to tap_take(). */
    void (*drain)(void *context);
    void (*deliver)(void *context, const struct link *link, struct keyed_tally *tally,
                    double weight);
};

enum tap_state {
    TAP_FREE,
    TAP_WINDOW,
    TAP_REST,
};

/* What some probes had cost by a time, and their recent share of the budget. */
struct spending {
    uint64_t cost;
    uint64_t time;
    double share;
};

struct tap {
    struct link link; /* first, so that a link leads to its tap */
    const struct tap_host *host;
    enum tap_state state;
    uint64_t opened;
    uint64_t last_rest; /* when the latest one ended */

    struct event *timer;
    struct life driver;     /* the process whose cost sets the pace, as the window began */
    uint64_t since;         /* of this window or rest */
    uint64_t advance;       /* how much of this rest the window before has stood for */
    uint64_t owed;          /* how much of the rest before this window it must stand for */
    struct spending others; /* the driver's other probes */
    tally_list held;
};

/* A process's token bucket. A zeroed one is full. */
struct credit {
    double used;
    uint64_t time;
};

/* The cost that a NOTICE_SPENT should stand for. */
uint64_t budget_quantum(double budget);

/* Attaches at once. */
int tap_open(const struct tap_host *host, const struct loaded_plan *plan, enum group group,
             pid_t pid, struct tap **tap);
void tap_close(struct tap *tap);

void tap_take(struct tap *tap, struct keyed_tally *tally);
void tap_on_spent(struct tap *tap, const struct notice *notice, struct credit *credit);
/* Delivers what is held now, as when a process ends. The maps must just have been drained. */
void tap_settle(struct tap *tap);
/* Whether it has been detached at any time since. */
bool tap_has_rested(const struct tap *tap, uint64_t since);
