#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "bucket.h"
#include "report/amount.h"
#include "runtime/ledger.h"

#define LABEL_SIZE 96
#define NAME_SIZE 512

enum {
    CARRY_AMOUNTS,
    CARRY_EVENTS,
};

static char *clean_copy(char *buffer, size_t size, const char *text)
{
    *(char *)mempcpy(buffer, text, strnlen(text, size - 1)) = '\0';
    return text_clean(buffer);
}

static struct cell *cell_of(struct values *values, int metric, const char *label)
{
    char clean[LABEL_SIZE];

    return values_cell(values, metric,
                       label && *label ? clean_copy(clean, sizeof(clean), label) : nullptr);
}

static bool is_scaled(const struct sink *sink)
{
    return sink->tally && sink->weight > 1;
}

static uint64_t whole(double amount)
{
    return amount < 0x1p64 ? (uint64_t)amount : UINT64_MAX;
}

/* Rounding each time would lose the weight of 1.4 on every tally of one event. */
static uint64_t scaled(struct sink *sink, int carry, uint64_t amount)
{
    double integer;

    if (!is_scaled(sink))
        return amount;
    sink->carry[carry] = modf((double)amount * sink->weight + sink->carry[carry], &integer);
    return whole(integer);
}

static void add(struct sink *sink, int metric, const char *label, uint64_t sum, uint64_t count)
{
    if (sink->preview || (!sum && !count))
        return;

    struct cell *cell = cell_of(&sink->delta, metric, label);

    amount_add(&cell->sum, sum);
    amount_add(&cell->count, count);
    cell->estimated |= is_scaled(sink);
}

void sink_count(struct sink *sink, int metric, const char *label, uint64_t amount)
{
    add(sink, metric, label, scaled(sink, CARRY_AMOUNTS, amount), 0);
}

void sink_ratio(struct sink *sink, int metric, const char *label, uint64_t numerator,
                uint64_t denominator)
{
    add(sink, metric, label, scaled(sink, CARRY_AMOUNTS, numerator),
        scaled(sink, CARRY_AMOUNTS, denominator));
}

static void add_events(struct sink *sink, int metric, const char *label, const struct tally *events)
{
    if (sink->preview || !events->count)
        return;

    uint64_t count = scaled(sink, CARRY_EVENTS, events->count);
    struct cell *cell = cell_of(&sink->delta, metric, label);

    amount_add(&cell->count, count);
    amount_add(&cell->sum, count == events->count ? events->sum
                                                  : whole((double)events->sum /
                                                          (double)events->count * (double)count));
    if (events->max > cell->max)
        cell->max = events->max;
    histogram_add(&cell->histogram, events->bucket, count);
    cell->estimated |= is_scaled(sink);
}

void sink_timer(struct sink *sink, int metric, const char *label, const char *detail)
{
    const struct tally *tally = sink->tally;

    add_events(sink, metric, label, tally);
    if (!detail)
        return;

    struct stall stall = {.metric = metric,
                          .pid = tally->pid,
                          .tid = tally->tid,
                          .time = clock_wall(tally->time - tally->max),
                          .duration = tally->max};

    clean_copy(stall.detail, sizeof(stall.detail), detail);
    if (sink->preview)
        *sink->preview = stall;
    else
        findings_add_stall(&sink->findings, &stall);
}

void sink_observe(struct sink *sink, int metric, const char *label, uint64_t value)
{
    add_events(sink, metric, label,
               &(struct tally){.bucket = bucket_of(value), .count = 1, .sum = value, .max = value});
}

void sink_rank(struct sink *sink, enum ranking ranking, const char *name, uint64_t value)
{
    bool is_sum = ranking != RANKING_COMPILE_TIME;
    char clean[NAME_SIZE];

    if (!sink->preview)
        findings_rank(&sink->findings, ranking, clean_copy(clean, sizeof(clean), name),
                      is_sum ? scaled(sink, CARRY_AMOUNTS, value) : value,
                      is_sum && is_scaled(sink));
}

bool sink_is_preview(const struct sink *sink)
{
    return sink->preview;
}

void sink_ratio_total(struct sink *sink, int metric, const char *label, uint64_t numerator,
                      uint64_t denominator)
{
    struct cell *seen = cell_of(&sink->seen, metric, label);
    bool fell = numerator < seen->sum || denominator < seen->count;
    uint64_t sum = fell ? numerator : numerator - seen->sum;
    uint64_t count = fell ? denominator : denominator - seen->count;

    seen->sum = numerator;
    seen->count = denominator;
    if (sink->sample_kind == SAMPLE_RUNNING || (sink->sample_kind == SAMPLE_FINAL && !fell))
        add(sink, metric, label, sum, count);
}

void sink_total(struct sink *sink, int metric, const char *label, uint64_t total)
{
    sink_ratio_total(sink, metric, label, total, 0);
}

void sink_mark_estimated(struct sink *sink, int metric)
{
    if (sink->sample_kind != SAMPLE_BASELINE)
        cell_of(&sink->delta, metric, nullptr)->estimated = true;
}

void sink_gauge(struct sink *sink, int metric, const char *label, uint64_t level)
{
    cell_of(&sink->delta, metric, label)->sum = level;
}

void sink_lacks(struct sink *sink, int metric, const char *reason)
{
    sink->remarks.lacks[metric] = reason;
}

void sink_skip_group(struct sink *sink, enum group group)
{
    sink->remarks.skips[group] = true;
}

void sink_advise(struct sink *sink, const char *advice)
{
    const char **slot = sink->remarks.advice;

    while (slot < sink->remarks.advice + ADVICE_MAX - 1 && *slot && *slot != advice)
        slot++;
    if (slot < sink->remarks.advice + ADVICE_MAX - 1)
        *slot = advice;
}

void sink_features(struct sink *sink, const char *features)
{
    clean_copy(sink->remarks.features, sizeof(sink->remarks.features), features);
}
