#include "watch/tap.h"

#include <event2/event.h>
#include <math.h>

#include "base/clock.h"

/* Each of these is a time whose budget the thing may cost. */
#define QUANTUM (50 * MILLISECOND)
#define WINDOW (2 * QUANTUM)
#define BURST (2 * SECOND)
#define DEBT_MAX (BURST + 2 * WINDOW)

/*
 * Shares of the budget. A process can lose half as much again as its hits are booked at, and more
 * while links come and go. A throttled tap takes what the others leave of the whole, within limits.
 */
#define SHARE_EARNED 0.6
#define SHARE_OF_ALL 0.45
#define SHARE_MAX 0.4
#define SHARE_MIN 0.08
/* The most of a window that is put down to the probes themselves. */
#define COST_SHARE_MAX 0.95
#define RETRY (10 * MILLISECOND)

uint64_t budget_quantum(double budget)
{
    return budget ? (uint64_t)(budget * QUANTUM) + 1 : 0;
}

static void wake_after(struct tap *tap, uint64_t delay)
{
    struct timeval time = clock_timeval(delay);

    evtimer_add(tap->timer, &time);
}

/* What the driver has paid since the window began; brings its account up to date. */
static uint64_t take_cost(struct tap *tap)
{
    struct life before = tap->driver;
    struct life now;

    if (!engine_find(tap->link.plan->engine, (pid_t)before.pid, &now) || now.id != before.id)
        return 0;
    tap->driver = now;
    return now.account.cost[tap->link.group] - before.account.cost[tap->link.group];
}

static void begin_window(struct tap *tap)
{
    tap->state = TAP_WINDOW;
    tap->since = clock_now();
    take_cost(tap);
    wake_after(tap, (uint64_t)(WINDOW / SHARE_MAX));
}

/* The process ran slower while it was probed, so the rate is that of the time left to it. */
static void release(struct tap *tap, uint64_t open, uint64_t cost)
{
    double most = (double)open * COST_SHARE_MAX;
    double unhindered = (double)open - ((double)cost < most ? (double)cost : most);
    double weight = 1 + (double)tap->owed / (unhindered + 1);

    vector_each(tally, &tap->held)
        tap->host->deliver(tap->host->context, &tap->link, tally, weight);
    vector_free(&tap->held);
    tap->owed = 0;
}

static uint64_t cost_of_others(const struct tap *tap)
{
    return account_cost(&tap->driver.account) - tap->driver.account.cost[tap->link.group];
}

static void set_driver(struct tap *tap, const struct life *driver)
{
    bool is_new = tap->driver.id != driver->id;

    tap->driver = *driver;
    if (is_new)
        tap->others = (struct spending){cost_of_others(tap), clock_now(), SHARE_OF_ALL - SHARE_MAX};
}

/* The others may be throttled too and spend in bursts, so their share is averaged. */
static double take_share(struct tap *tap)
{
    struct spending before = tap->others;
    struct spending now = {cost_of_others(tap), clock_now(), 0};

    now.share = (before.share * BURST + (double)(now.cost - before.cost) / tap->host->budget) /
                (double)(BURST + now.time - before.time);
    tap->others = now;
    return fmax(SHARE_MIN, fmin(SHARE_MAX, SHARE_OF_ALL - now.share));
}

static void end_window(struct tap *tap)
{
    uint64_t cost = take_cost(tap);
    uint64_t open = clock_now() - tap->since;
    /* Varied, so that windows do not fall into step with the process's own rhythm. */
    double cycle = (double)cost / (tap->host->budget * take_share(tap)) * (0.8 + 0.4 * drand48());
    uint64_t rest = cycle > (double)open ? (uint64_t)cycle - open : 0;

    if (rest) {
        link_detach(&tap->link);
        open = clock_now() - tap->since;
        cost += take_cost(tap);
    }
    tap->since += open;
    tap->advance = rest / 2;
    tap->owed += tap->advance;
    tap->host->drain(tap->host->context);
    release(tap, open, cost);
    tap->state = rest ? TAP_REST : TAP_FREE;
    if (rest)
        wake_after(tap, rest);
    else
        evtimer_del(tap->timer);
}

static void end_rest(struct tap *tap)
{
    if (link_is_detaching(&tap->link) || link_attach(&tap->link) < 0) {
        wake_after(tap, RETRY);
        return;
    }

    uint64_t began = tap->since;

    begin_window(tap);
    tap->last_rest = tap->since;
    tap->owed = tap->since - began > tap->advance ? tap->since - began - tap->advance : 0;
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct tap *tap = context;

    if (tap->state == TAP_WINDOW)
        end_window(tap);
    else
        end_rest(tap);
}

int tap_open(const struct tap_host *host, const struct loaded_plan *plan, enum group group,
             pid_t pid, struct tap **tap)
{
    struct tap *opened = alloc_new(struct tap);
    int status = link_init(&opened->link, plan, group, pid);

    if (status < 0) {
        free(opened);
        return status;
    }
    opened->host = host;
    opened->timer = must(evtimer_new(host->loop, on_timer, opened));
    status = link_attach(&opened->link);
    opened->opened = clock_now();
    if (status < 0)
        tap_close(opened);
    else
        *tap = opened;
    return status;
}

void tap_close(struct tap *tap)
{
    if (!tap)
        return;
    link_free(&tap->link);
    event_free(tap->timer);
    vector_free(&tap->held);
    free(tap);
}

void tap_take(struct tap *tap, struct keyed_tally *tally)
{
    if (tap->state == TAP_WINDOW)
        *vector_push(&tap->held) = *tally;
    else
        tap->host->deliver(tap->host->context, &tap->link, tally, 1);
}

void tap_on_spent(struct tap *tap, const struct notice *notice, struct credit *credit)
{
    double earned =
        notice->time > credit->time ? SHARE_EARNED * (double)(notice->time - credit->time) : 0;
    enum group group = tap->link.group;

    credit->used = (credit->used > earned ? credit->used - earned : 0) + QUANTUM;
    credit->time = notice->time;

    bool overdrawn = credit->used > BURST;

    credit->used = fmin(credit->used, DEBT_MAX);
    if (tap->state == TAP_REST || notice->time < tap->since)
        return;
    if (tap->state == TAP_FREE && overdrawn) {
        tap->host->drain(tap->host->context);
        set_driver(tap, &notice->source);
        begin_window(tap);
    } else if (tap->state == TAP_WINDOW && notice->source.id == tap->driver.id) {
        double cost =
            (double)(notice->source.account.cost[group] - tap->driver.account.cost[group]);

        if (cost >= tap->host->budget * (WINDOW - QUANTUM))
            end_window(tap);
    } else if (tap->state == TAP_WINDOW && overdrawn) {
        /* Another process behind a file-wide link is the hotter one. */
        set_driver(tap, &notice->source);
        tap->driver.account.cost[group] -= (uint64_t)(tap->host->budget * WINDOW);
        end_window(tap);
    }
}

void tap_settle(struct tap *tap)
{
    if (tap->state != TAP_WINDOW)
        return;

    uint64_t open = clock_now() - tap->since;

    release(tap, open, take_cost(tap));
    tap->since += open;
}

bool tap_has_rested(const struct tap *tap, uint64_t since)
{
    return tap->state == TAP_REST || tap->last_rest > since || tap->owed;
}
