#include "watch/meter.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "watch/requests.h"

struct meter *meter_new(struct scene *scene, uint32_t life, pid_t pid)
{
    struct meter *meter = alloc_new(struct meter);

    meter->scene = scene;
    meter->life = life;
    meter->subject.id = life;
    meter->subject.pid = pid;
    meter->subject.runtime = "native";
    meter->instance.sink = &meter->sink;
    meter->stale = true;
    meter->attached = meter->reported = clock_now();
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    memory_close(meter->instance.memory);
    free(meter->instance.state);
    ledger_free(&meter->sink);
    free(meter);
}

void meter_set_runtime(struct meter *meter, const struct image *image, struct memory *memory)
{
    meter->image = image;
    meter->instance.layout = image->layout;
    meter->instance.state = must(calloc(1, image->runtime->state_size ?: 1));
    meter->instance.binary = image->binary;
    meter->instance.memory = memory;
    meter->subject.runtime = image->runtime->name;
    memcpy(meter->subject.version, image->plan.version, sizeof(meter->subject.version));
    text_clean(meter->subject.version);
    if (meter->scene->options->cpu_share && image->plan.has_sampler)
        engine_set_sampler(meter->scene->engine, meter->life, &image->plan.sampler,
                           memory_bias(memory));
}

/* Returns whether it succeeded. */
static bool sample(struct meter *meter, enum sample_kind kind)
{
    struct remarks before = meter->sink.remarks;
    bool whole = ledger_sample(&meter->instance, meter->image->runtime,
                               meter->has_history ? SAMPLE_BASELINE : kind);
    const struct recipe *recipe = memory_end(meter->instance.memory, whole && kind != SAMPLE_FINAL);

    /* A process that is new to the watch may have said why even its first sample failed. */
    if (!whole && meter->readable)
        meter->sink.remarks = before;
    meter->stale |= (whole && !meter->readable) || !remarks_equal(&before, &meter->sink.remarks);
    meter->readable |= whole;
    meter->has_history &= !whole;
    if (recipe && !memory_is_gone(meter->instance.memory))
        engine_set_recipe(meter->scene->engine, meter->life, recipe);
    return whole;
}

/* Has the next sample read the copy that was made at a moment. False if none was. */
static bool restore(struct meter *meter, enum moment moment)
{
    chunk_list *chunks = memory_begin(meter->instance.memory);

    engine_take_snapshot(meter->scene->engine, meter->life, moment, chunks);
    return chunks->count;
}

void meter_inherit(struct meter *meter, const struct meter *parent, struct memory *memory)
{
    meter_set_runtime(meter, parent->image, memory);
    memcpy(meter->instance.state, parent->instance.state, parent->image->runtime->state_size);
    meter->has_history = true;
    restore(meter, MOMENT_BIRTH);
    if (!sample(meter, SAMPLE_BASELINE) && parent->readable)
        sink_count(&meter->sink, METRIC_PROBE_LOST, nullptr, 1);
}

bool meter_sample(struct meter *meter)
{
    meter->active = false;
    if (meter->image) {
        memory_begin(meter->instance.memory);
        memory_prefetch(meter->instance.memory);
        sample(meter, SAMPLE_RUNNING);
    }
    return meter->stale;
}

void meter_sample_last(struct meter *meter)
{
    if (!meter->image)
        return;
    if (!restore(meter, MOMENT_SHUTDOWN))
        restore(meter, MOMENT_DEATH);
    /* Whatever its counters gained since the sample before is then missing. */
    if (!sample(meter, SAMPLE_FINAL) && meter->announced && meter->readable)
        sink_count(&meter->sink, METRIC_PROBE_LOST, nullptr, 1);
    memory_close(meter->instance.memory);
    meter->instance.memory = nullptr;
    meter->image = nullptr;
}

void meter_book(struct meter *meter, const struct account *account)
{
    uint64_t lost = account->lost - meter->account.lost;

    sink_count(&meter->sink, METRIC_PROBE_HITS, nullptr, account->hits - meter->account.hits);
    sink_count(&meter->sink, METRIC_PROBE_COST, nullptr,
               account_cost(account) - account_cost(&meter->account));
    sink_count(&meter->sink, METRIC_PROBE_LOST, nullptr, lost);
    meter->account = *account;
    if (lost && !meter->scene->said_lost)
        say("the kernel could not record some events of process %d, as when a map is full; "
            "probe.lost counts them",
            meter->subject.pid);
    meter->scene->said_lost |= lost != 0;
}

/* nullptr if nothing here knows the tally's hook. */
static recorder recorder_of(struct meter *meter, const struct tally *tally,
                            struct instance *instance)
{
    *instance = meter->instance;
    if (tally->hook < HOOK_USDT)
        return meter->image ? meter->image->runtime->record : nullptr;
    instance->layout = meter->scene->options;
    return requests_record;
}

void meter_record(struct meter *meter, const struct tally *tally, double weight)
{
    struct instance instance;
    recorder record = recorder_of(meter, tally, &instance);

    if (record && !meter->sink.remarks.skips[tally->group])
        ledger_record(&instance, record, tally, weight);
    meter->active = true;
}

void meter_preview(struct meter *meter, const struct tally *tally)
{
    struct instance instance;
    recorder record = recorder_of(meter, tally, &instance);
    struct stall stall;
    struct error error;

    if (record && ledger_preview(&instance, record, tally, &stall)) {
        meter_announce(meter);
        scene_check(meter->scene, outputs_stall(meter->scene->outputs, &stall, &error), &error);
    }
}

/* Why a binding cannot give a metric that its plan has, or nullptr. */
static const char *obstacle(const struct meter *meter, const struct binding *binding, int metric)
{
    const struct plan *plan = &binding->image->plan;
    bool is_probed = false;

    if (plan->feeds[GROUP_SAMPLER][metric] && !meter->scene->options->cpu_share)
        return "needs --cpu-share";
    if (metric < METRIC_BUILTIN_COUNT && meter->sink.remarks.lacks[metric])
        return meter->sink.remarks.lacks[metric];
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        if (plan->feeds[group][metric] && binding->failed[group] &&
            !meter->sink.remarks.skips[group])
            return binding->failed[group];
        is_probed |= plan->feeds[group][metric];
    }
    if (plan->source[metric] && !is_probed && !meter->readable)
        return "the runtime's counters could not be read";
    return plan->unavailable[metric];
}

static void find_sources(struct meter *meter, const binding_list *bindings)
{
    const char **reasons = meter->subject.unavailable;

    for (int metric = 0; metric < catalogue_size(); metric++) {
        bool is_requested = metric >= METRIC_BUILTIN_COUNT;

        meter->source[metric] = nullptr;
        reasons[metric] = is_requested ? "the process has no such probe" : nullptr;
        vector_each(binding, bindings) {
            const struct plan *plan = &binding->image->plan;

            if (binding->mapped && binding->connected &&
                (is_requested ? plan->source[metric] || plan->unavailable[metric]
                              : binding->image == meter->image)) {
                reasons[metric] = obstacle(meter, binding, metric);
                meter->source[metric] = reasons[metric] ? nullptr : plan->source[metric];
            }
        }
    }
    meter->source[METRIC_PROBE_HITS] = meter->source[METRIC_PROBE_LOST] =
        meter->source[METRIC_PROBE_COST] = "jitstat";
}

void meter_mark_estimates(struct meter *meter, const struct binding *binding, enum group group)
{
    for (int metric = 0; metric < catalogue_size(); metric++) {
        if (binding->image->plan.feeds[group][metric] && !meter->sink.remarks.skips[group])
            ledger_mark_estimated(&meter->sink, metric);
    }
}

static void mark_throttled(struct meter *meter, const struct binding *binding)
{
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        const struct tap *tap = binding_tap(binding, group);

        if (tap && tap_has_rested(tap, meter->reported))
            meter_mark_estimates(meter, binding, group);
    }
}

bool meter_has_counted(const struct meter *meter, int metric)
{
    values_each_of(series, &meter->sink.delta, metric) {
        if (series->cell.sum)
            return true;
    }
    return false;
}

void meter_review(struct meter *meter, const binding_list *bindings)
{
    if (meter->stale) {
        if (!meter->ended)
            find_sources(meter, bindings);
        ledger_offer(&meter->sink, meter->source);
        memcpy(meter->subject.advice, meter->sink.remarks.advice, sizeof(meter->subject.advice));
        memcpy(meter->subject.features, meter->sink.remarks.features,
               sizeof(meter->subject.features));
        meter->stale = false;
    }
    ledger_withhold(&meter->sink, meter->source);
    vector_each(binding, bindings)
        mark_throttled(meter, binding);
}

void meter_announce(struct meter *meter)
{
    struct scene *scene = meter->scene;
    struct error error;

    if (meter->announced)
        return;
    meter->announced = true;
    meter->subject.attached = clock_wall(meter->attached);
    scene->announced++;
    if (scene->outputs)
        scene_check(scene, outputs_attach(scene->outputs, &meter->subject, &error), &error);
}

struct process_report meter_report(const struct meter *meter, struct values *total, uint64_t now)
{
    uint64_t end = meter->ended ?: now;

    values_advance(total, &meter->sink.delta);
    return (struct process_report){
        .subject = &meter->subject,
        .delta = &meter->sink.delta,
        .total = total,
        .lifetime = &meter->sink.seen,
        .findings = &meter->sink.findings,
        .duration = end > meter->reported ? end - meter->reported : 0,
        .total_duration = end > meter->attached ? end - meter->attached : 0,
        .ended = meter->ended,
    };
}

void meter_next_interval(struct meter *meter, uint64_t now)
{
    ledger_reset(&meter->sink);
    meter->reported = now;
}
