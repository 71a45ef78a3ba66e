#include "runtime/ledger.h"

void ledger_record(const struct instance *instance, recorder record, const struct tally *tally,
                   double weight)
{
    instance->sink->tally = tally;
    instance->sink->weight = weight;
    record(instance, tally);
    instance->sink->tally = NULL;
}

bool ledger_preview(const struct instance *instance, recorder record, const struct tally *tally,
                    struct stall *stall)
{
    *stall = (struct stall){0};
    instance->sink->preview = stall;
    ledger_record(instance, record, tally, 1);
    instance->sink->preview = NULL;
    return stall->pid;
}

bool ledger_sample(const struct instance *instance, const struct runtime *runtime,
                   enum sample_kind kind)
{
    struct sink *sink = instance->sink;
    struct remarks before = sink->remarks;

    sink->remarks = (struct remarks){0};
    sink->sample_kind = kind;
    if (!runtime->sample || runtime->sample(instance))
        return true;
    /* One that never succeeded may still have said why. */
    if (kind != SAMPLE_BASELINE)
        sink->remarks = before;
    return false;
}

void ledger_offer(struct sink *sink, int metric, bool available)
{
    /* A gauge that has not been read has no level, and zero would be a wrong one. */
    if (!available)
        values_drop(&sink->delta, metric);
    else if (catalogue_get(metric)->kind != KIND_GAUGE && !values_first(&sink->delta, metric))
        values_cell(&sink->delta, metric, NULL);
}

void ledger_mark_estimated(struct sink *sink, int metric)
{
    values_each(series, &sink->delta)
        series->cell.estimated |= series->metric == metric;
}

void ledger_reset(struct sink *sink)
{
    size_t kept = 0;

    values_each(series, &sink->delta) {
        bool is_gauge = catalogue_get(series->metric)->kind == KIND_GAUGE;
        bool is_first = !kept || sink->delta.series.items[kept - 1].metric != series->metric;

        /* One series without a label is left, to say that the metric is available. */
        if (!is_gauge) {
            cell_free(&series->cell);
            free(series->label);
            series->label = NULL;
        }
        if (is_gauge || is_first)
            sink->delta.series.items[kept++] = *series;
    }
    sink->delta.series.count = kept;
}

void ledger_free(struct sink *sink)
{
    values_free(&sink->delta);
    values_free(&sink->total);
    values_free(&sink->seen);
    findings_free(&sink->findings);
}
