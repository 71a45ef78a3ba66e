#include "runtime/ledger.h"

#include <string.h>

void ledger_record(const struct instance *instance, recorder record, const struct tally *tally,
                   double weight)
{
    instance->sink->tally = tally;
    instance->sink->weight = weight;
    record(instance, tally);
    instance->sink->tally = nullptr;
}

bool ledger_preview(const struct instance *instance, recorder record, const struct tally *tally,
                    struct stall *stall)
{
    *stall = (struct stall){};
    instance->sink->preview = stall;
    ledger_record(instance, record, tally, 1);
    instance->sink->preview = nullptr;
    return stall->pid;
}

bool ledger_sample(const struct instance *instance, const struct runtime *runtime,
                   enum sample_kind kind)
{
    instance->sink->remarks = (struct remarks){};
    instance->sink->sample_kind = kind;
    return !runtime->sample || runtime->sample(instance);
}

bool remarks_equal(const struct remarks *a, const struct remarks *b)
{
    return !memcmp(a->lacks, b->lacks, sizeof(a->lacks)) &&
           !memcmp(a->advice, b->advice, sizeof(a->advice)) &&
           !memcmp(a->skips, b->skips, sizeof(a->skips)) && !strcmp(a->features, b->features);
}

void ledger_offer(struct sink *sink, const char *const *sources)
{
    /* A gauge that has not been read has no level, and zero would be a wrong one. */
    for (int metric = 0; metric < catalogue_size(); metric++) {
        if (sources[metric] && catalogue_get(metric)->kind != KIND_GAUGE &&
            !values_first(&sink->delta, metric))
            values_cell(&sink->delta, metric, nullptr);
    }
}

void ledger_withhold(struct sink *sink, const char *const *sources)
{
    for (size_t at = 0; at < sink->delta.series.count;) {
        int metric = sink->delta.series.items[at].metric;

        if (sources[metric])
            at++;
        else
            values_drop(&sink->delta, metric);
    }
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
            series->label = nullptr;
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
