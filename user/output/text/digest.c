#include "output/text/digest.h"

#include "report/amount.h"

static void add_loss(struct loss *loss, const struct process_report *process, int metric)
{
    uint64_t time = 0;

    if (!values_first(process->total, metric))
        return;
    values_each_of(series, process->total, metric) {
        amount_add(&time, series->cell.sum);
        loss->estimated |= series->cell.estimated;
    }
    amount_add(&loss->time, time);
    amount_add(&loss->watched, process->total_duration);
    if (time > loss->most.time) {
        loss->most.pid = process->subject->pid;
        loss->most.time = time;
        loss->most.watched = process->total_duration;
    }
}

static void add_advice(struct digest *digest, const char *advice)
{
    vector_each(known, &digest->advice) {
        if (!strcmp(*known, advice))
            return;
    }
    *vector_push(&digest->advice) = advice;
}

void digest_add(struct digest *digest, const struct process_report *process, uint64_t time)
{
    const struct subject *subject = process->subject;

    if (!digest->roster.count || time - process->total_duration < digest->begin)
        digest->begin = time - process->total_duration;
    digest->end = time;
    roster_add(&digest->roster, subject);
    values_merge(&digest->fresh, process->total);
    findings_merge(&digest->findings, process->findings);
    add_loss(&digest->pauses, process, METRIC_GC_PAUSE);
    add_loss(&digest->compilation, process, METRIC_JIT_COMPILE_TIME);
    add_loss(&digest->probes, process, METRIC_PROBE_COST);
    for (int metric = 0; metric < catalogue_size(); metric++)
        digest->unavailable[metric] = subject->unavailable[metric] ?: digest->unavailable[metric];
    for (int i = 0; i < ADVICE_MAX && subject->advice[i]; i++)
        add_advice(digest, subject->advice[i]);
}

void digest_settle(struct digest *digest)
{
    if (digest->fresh.series.count)
        values_advance(&digest->values, &digest->fresh);
    values_free(&digest->fresh);
}

void digest_copy(struct digest *copy, const struct digest *digest)
{
    *copy = *digest;
    copy->values = (struct values){};
    copy->findings = (struct findings){};
    memset(&copy->advice, 0, sizeof(copy->advice));
    values_merge(&copy->values, &digest->values);
    findings_merge(&copy->findings, &digest->findings);
    vector_each(advice, &digest->advice)
        add_advice(copy, *advice);
}

void digest_free(struct digest *digest)
{
    values_free(&digest->values);
    findings_free(&digest->findings);
    vector_free(&digest->advice);
}
