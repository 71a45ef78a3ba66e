#include "report/values.h"

#include <math.h>

#include "base/clock.h"
#include "report/amount.h"
#include "report/sorted.h"

#define MEGABYTE 1e6

struct series_key {
    int metric;
    const char *label;
};

void cell_merge(struct cell *into, const struct cell *from)
{
    amount_add(&into->count, from->count);
    amount_add(&into->sum, from->sum);
    if (from->max > into->max)
        into->max = from->max;
    histogram_merge(&into->histogram, &from->histogram);
    into->estimated |= from->estimated;
}

void cell_free(struct cell *cell)
{
    histogram_free(&cell->histogram);
    *cell = (struct cell){};
}

double metric_scale(int metric, double amount)
{
    const struct metric *declared = catalogue_get(metric);

    switch (declared->unit) {
    case UNIT_SECONDS:
        return amount / SECOND;
    case UNIT_PERCENT:
        return amount * 100;
    case UNIT_MB_PER_SECOND:
        return declared->kind == KIND_RATIO ? amount * (SECOND / MEGABYTE)
                                            : amount / (MEGABYTE * MILLISECOND / SECOND);
    default:
        return amount;
    }
}

bool cell_value(int metric, const struct cell *cell, double *value)
{
    double amount = (double)cell->sum;

    if (catalogue_get(metric)->kind == KIND_RATIO) {
        if (!cell->count)
            return false;
        amount /= (double)cell->count;
    }
    *value = metric_scale(metric, amount);
    return true;
}

uint64_t cell_quantile(const struct cell *cell, double quantile)
{
    uint64_t total = 0;
    uint64_t seen = 0;

    vector_each(bin, &cell->histogram.bins)
        amount_add(&total, bin->count);

    /* The allowance keeps a product such as 0.07 * 100 from rounding up past a whole rank. */
    double rank = ceil(quantile * (double)total - 1e-9);

    if (rank >= (double)total)
        return total ? cell->max : 0;
    vector_each(bin, &cell->histogram.bins) {
        amount_add(&seen, bin->count);
        if ((double)seen >= rank) {
            double middle = round(bucket_middle(bin->bucket));

            return middle < (double)cell->max ? (uint64_t)middle : cell->max;
        }
    }
    return cell->max;
}

static int compare_series(const void *key, const void *item)
{
    const struct series_key *wanted = key;
    const struct series *series = item;

    if (wanted->metric != series->metric)
        return wanted->metric - series->metric;
    if (!wanted->label || !series->label)
        return !!wanted->label - !!series->label;
    return strcmp(wanted->label, series->label);
}

static size_t position(const struct values *values, int metric, const char *label)
{
    struct series_key key = {metric, label};

    return sorted_find(&values->series, &key, compare_series);
}

static bool is_at(const struct values *values, size_t at, int metric, const char *label)
{
    struct series_key key = {metric, label};

    return at < values->series.count && !compare_series(&key, &values->series.items[at]);
}

static size_t label_count(const struct values *values, int metric)
{
    return position(values, metric + 1, nullptr) - position(values, metric, "");
}

static size_t find_or_insert(struct values *values, int metric, const char *label)
{
    size_t at = position(values, metric, label);

    if (is_at(values, at, metric, label))
        return at;
    if (label && strcmp(label, "other") != 0 && label_count(values, metric) >= VALUES_LABEL_MAX)
        return find_or_insert(values, metric, "other");

    struct series fresh = {.metric = metric, .label = label ? must(strdup(label)) : nullptr};

    *sorted_insert(&values->series, at) = fresh;
    return at;
}

struct cell *values_cell(struct values *values, int metric, const char *label)
{
    size_t at = find_or_insert(values, metric, label);

    return &values->series.items[at].cell;
}

const struct cell *values_find(const struct values *values, int metric, const char *label)
{
    size_t at = position(values, metric, label);

    return is_at(values, at, metric, label) ? &values->series.items[at].cell : nullptr;
}

bool values_sum(const struct values *values, int metric, struct cell *sum)
{
    bool available = false;
    uint64_t whole = 0;

    *sum = (struct cell){};
    values_each_of(series, values, metric) {
        cell_merge(sum, &series->cell);
        available = true;
        whole = series->cell.count > whole ? series->cell.count : whole;
    }
    /* The labels of a percentage are parts of one whole, which each has as its denominator. */
    if (catalogue_get(metric)->unit == UNIT_PERCENT)
        sum->count = whole;
    return available;
}

void values_merge(struct values *into, const struct values *from)
{
    size_t at = 0;

    values_each(series, from) {
        /* Two sets mostly hold the same series, so the next one seldom needs a search. */
        if (!is_at(into, at, series->metric, series->label))
            at = find_or_insert(into, series->metric, series->label);
        cell_merge(&into->series.items[at++].cell, &series->cell);
    }
}

static void remove_series(struct values *values, size_t at)
{
    free(values->series.items[at].label);
    cell_free(&values->series.items[at].cell);
    sorted_remove(&values->series, at);
}

void values_advance(struct values *total, const struct values *delta)
{
    for (size_t at = total->series.count; at--;) {
        struct series *series = &total->series.items[at];

        if (catalogue_get(series->metric)->kind != KIND_GAUGE)
            continue;
        if (values_find(delta, series->metric, series->label))
            cell_free(&series->cell);
        else
            remove_series(total, at);
    }
    values_merge(total, delta);
}

void values_drop(struct values *values, int metric)
{
    size_t first = position(values, metric, nullptr);

    for (size_t at = position(values, metric + 1, nullptr); at-- > first;)
        remove_series(values, at);
}

void values_free(struct values *values)
{
    while (values->series.count)
        remove_series(values, values->series.count - 1);
    vector_free(&values->series);
}

static const struct series *series_at(const struct values *values, size_t at, int metric)
{
    bool found = at < values->series.count && values->series.items[at].metric == metric;

    return found ? &values->series.items[at] : nullptr;
}

const struct series *values_first(const struct values *values, int metric)
{
    return series_at(values, position(values, metric, nullptr), metric);
}

const struct series *values_next(const struct values *values, const struct series *series)
{
    return series_at(values, series - values->series.items + 1, series->metric);
}
