#include "output/top/board.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "bucket.h"
#include "report/amount.h"
#include "report/sorted.h"

/* Each band is four times as wide as the last, and ends on a bucket's edge, so counts are exact. */
#define BAND_BUCKETS (2 * BUCKETS_PER_OCTAVE)
#define FIRST_BAND_BUCKET (BUCKET_SECOND - (BAND_COUNT - 2) * BAND_BUCKETS)

static const int track_metrics[TRACK_COUNT] = {
    [TRACK_PAUSE] = METRIC_GC_PAUSE,
    [TRACK_COMPILES] = METRIC_JIT_COMPILATIONS,
    [TRACK_EXITS] = METRIC_JIT_EXITS,
};

uint64_t band_edge(int band)
{
    return (uint64_t)bucket_edge(FIRST_BAND_BUCKET + band * BAND_BUCKETS);
}

static int band_of(uint32_t bucket)
{
    if (bucket <= FIRST_BAND_BUCKET)
        return 0;
    return MIN((int)howmany(bucket - FIRST_BAND_BUCKET, BAND_BUCKETS), BAND_COUNT - 1);
}

static int compare_id(const void *id, const void *row)
{
    uint64_t own = ((const struct row *)row)->id;

    return (*(const uint64_t *)id > own) - (*(const uint64_t *)id < own);
}

static struct row *describe(struct board *board, const struct subject *subject)
{
    size_t at = sorted_find(&board->rows, &subject->id, compare_id);

    if (at == board->rows.count || board->rows.items[at].id != subject->id)
        *sorted_insert(&board->rows, at) = (struct row){.id = subject->id, .pid = subject->pid};

    struct row *row = &board->rows.items[at];

    row->runtime = subject->runtime;
    snprintf(row->build, sizeof(row->build), "%s%s%s", subject->version,
             *subject->version && *subject->features ? " " : "", subject->features);
    snprintf(row->name, sizeof(row->name), "%.63s",
             *subject->service ? subject->service : subject->program);
    return row;
}

void board_attach(struct board *board, const struct subject *subject)
{
    describe(board, subject);
}

static void nominate(struct leaders *leaders, const char *name, uint64_t value, bool estimated)
{
    size_t at = leaders->count;

    while (at && leaders->items[at - 1].value < value)
        at--;
    if (!value || at == LEADERS_MAX)
        return;
    leaders->count = MIN(leaders->count + 1, LEADERS_MAX);

    struct leader *leader = &leaders->items[at];

    memmove(leader + 1, leader, (leaders->count - 1 - at) * sizeof(*leader));
    *leader = (struct leader){.value = value, .estimated = estimated};
    snprintf(leader->name, sizeof(leader->name), "%s", name);
}

static void advance(struct trend *trend, int metric, const struct process_report *process)
{
    memmove(trend->history + 1, trend->history, sizeof(trend->history) - sizeof(*trend->history));
    trend->history[0] = trend->total = 0;
    trend->estimated = trend->total_estimated = false;
    trend->available = values_first(process->delta, metric);
    trend->reason = process->subject->unavailable[metric];
    values_each_of(series, process->delta, metric) {
        amount_add(&trend->history[0], series->cell.sum);
        trend->estimated |= series->cell.estimated;
    }
    values_each_of(series, process->total, metric) {
        amount_add(&trend->total, series->cell.sum);
        trend->total_estimated |= series->cell.estimated;
    }
}

static void update_pauses(struct row *row, const struct process_report *process)
{
    const struct cell *latest = values_find(process->delta, METRIC_GC_PAUSE, nullptr);
    const struct cell *total = values_find(process->total, METRIC_GC_PAUSE, nullptr);

    row->longest = latest ? latest->max : 0;
    memset(&row->pauses, 0, sizeof(row->pauses));
    if (!total)
        return;
    row->pauses.count = total->count;
    row->pauses.p50 = cell_quantile(total, 0.5);
    row->pauses.p99 = cell_quantile(total, 0.99);
    row->pauses.max = total->max;
    vector_each(bin, &total->histogram.bins)
        amount_add(&row->pauses.bands[band_of(bin->bucket)], bin->count);
}

static void update(struct row *row, const struct process_report *process)
{
    row->ended = process->ended;
    row->intervals = MIN(row->intervals + 1, HISTORY_MAX);
    row->duration = process->duration;
    row->total_duration = process->total_duration;
    for (int track = 0; track < TRACK_COUNT; track++)
        advance(&row->trends[track], track_metrics[track], process);
    update_pauses(row, process);

    row->reasons.count = row->methods.count = 0;
    values_each_of(series, process->total, METRIC_JIT_EXITS)
        nominate(&row->reasons, series->label ?: "unknown", series->cell.sum,
                 series->cell.estimated);
    vector_each(rank, &process->findings->rankings[RANKING_EXITS])
        nominate(&row->methods, rank->name, rank->value, rank->estimated);
}

void board_report(struct board *board, const struct report *report, const uint64_t *keep)
{
    size_t kept = 0;

    vector_each(row, &board->rows) {
        if (!row->ended || (keep && row->id == *keep))
            board->rows.items[kept++] = *row;
    }
    board->rows.count = kept;
    board->time = report->time;
    report_each(process, report)
        update(describe(board, process->subject), process);
}

void board_stall(struct board *board, const struct stall *stall)
{
    /* From the end, since after an exec the newest row is the one that has the PID. */
    for (size_t i = board->rows.count; i--;) {
        struct row *row = &board->rows.items[i];

        if (row->pid != stall->pid)
            continue;
        memmove(row->events + 1, row->events, sizeof(row->events) - sizeof(*row->events));
        row->events[0] = *stall;
        row->event_count = MIN(row->event_count + 1, EVENTS_MAX);
        return;
    }
}

void board_copy(struct board *into, const struct board *from)
{
    into->rows.count = 0;
    into->time = from->time;
    vector_each(row, &from->rows)
        *vector_push(&into->rows) = *row;
}

void board_free(struct board *board)
{
    vector_free(&board->rows);
}
