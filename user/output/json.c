/* --json: one record a line. */
#include "output/json_text.h"
#include "output/output.h"

struct json {
    FILE *out;
    bool quiet;                   /* only events */
    uint64_t slow;                /* the shortest event to write */
    char *quoted_key[METRIC_MAX]; /* a comma, the metric's name and a brace */
};

static void put_timer(FILE *out, int metric, const struct cell *cell)
{
    json_put(out, "\"count\":");
    json_put_integer(out, cell->count);
    json_put(out, ",\"sum\":");
    json_put_amount(out, metric, cell->sum);
    json_put(out, ",\"max\":");
    json_put_amount(out, metric, cell->max);
    json_put(out, ",\"p50\":");
    json_put_amount(out, metric, cell_quantile(cell, 0.5));
    json_put(out, ",\"p99\":");
    json_put_amount(out, metric, cell_quantile(cell, 0.99));
}

static void put_labels(FILE *out, const struct values *values, const struct series *first)
{
    const struct metric *declared = catalogue_get(first->metric);
    const char *comma = "";

    json_put(out, ",\"by\":{");
    for (const struct series *series = first; series; series = values_next(values, series)) {
        if (!series->label || (declared->kind == KIND_RATIO && !series->cell.count))
            continue;
        json_put_key(out, comma, series->label);
        if (declared->kind == KIND_TIMER) {
            json_put(out, "{");
            put_timer(out, series->metric, &series->cell);
            json_put(out, "}");
        } else {
            json_put_value(out, series->metric, &series->cell);
        }
        comma = ",";
    }
    json_put(out, "}");
}

static void put_metric(FILE *out, const struct values *values, const struct series *first)
{
    const struct metric *declared = catalogue_get(first->metric);
    const struct cell *cell = &first->cell;
    struct cell sum = {};

    if (values_next(values, first)) {
        values_sum(values, first->metric, &sum);
        cell = &sum;
    }
    if (declared->kind == KIND_TIMER) {
        put_timer(out, first->metric, cell);
    } else {
        json_put(out, "\"value\":");
        json_put_value(out, first->metric, cell);
    }
    if (declared->label)
        put_labels(out, values, first);
    json_put(out, cell->estimated ? ",\"estimated\":true}" : "}");
    cell_free(&sum);
}

/* A ratio of nothing has no value to give. */
static bool has_value(const struct values *values, const struct series *series)
{
    if (catalogue_get(series->metric)->kind != KIND_RATIO)
        return true;
    while (series && !series->cell.count)
        series = values_next(values, series);
    return series;
}

static void put_head(FILE *out, const char *type, uint64_t time)
{
    json_put(out, "{\"type\":\"");
    json_put(out, type);
    json_put(out, "\",\"time\":");
    json_put_time(out, time);
}

static void put_process(FILE *out, const struct subject *subject)
{
    json_put(out, ",\"pid\":");
    json_put_integer(out, subject->pid);
    json_put(out, ",\"runtime\":");
    json_put_string(out, subject->runtime);
}

static void put_values(const struct json *json, const char *type, uint64_t time, uint64_t duration,
                       const struct subject *subject, const struct values *values)
{
    FILE *out = json->out;
    int written = -1;

    put_head(out, type, time);
    json_put(out, ",\"seconds\":");
    json_put_seconds(out, duration);
    put_process(out, subject);
    json_put(out, ",\"metrics\":{");
    values_each(series, values) {
        if (series->metric == written || !has_value(values, series))
            continue;
        json_put(out, json->quoted_key[series->metric] + (written < 0));
        put_metric(out, values, series);
        written = series->metric;
    }
    json_put(out, "}}\n");
}

static void put_total(const struct json *json, const char *type, const struct report *report,
                      const struct process_report *process)
{
    put_values(json, type, report->time, process->total_duration, process->subject, process->total);
}

static int json_attach(void *self, const struct subject *subject, struct error *)
{
    const struct json *json = self;
    const char *comma = "";

    if (json->quiet)
        return 0;
    put_head(json->out, "attach", subject->attached);
    put_process(json->out, subject);
    json_put(json->out, ",\"version\":");
    json_put_string(json->out, subject->version);
    json_put(json->out, ",\"unavailable\":{");
    for (int metric = 0; metric < catalogue_size(); metric++) {
        if (!subject->unavailable[metric])
            continue;
        json_put_key(json->out, comma, catalogue_get(metric)->name);
        json_put_string(json->out, subject->unavailable[metric]);
        comma = ",";
    }
    json_put(json->out, "}}\n");
    return 0;
}

static int json_report(void *self, const struct report *report, struct error *)
{
    const struct json *json = self;

    if (json->quiet)
        return 0;
    report_each(process, report)
        put_values(json, "interval", report->time, process->duration, process->subject,
                   process->delta);
    report_each(process, report) {
        if (process->ended)
            put_total(json, "total", report, process);
    }
    return 0;
}

static int json_totals(void *self, const struct report *report, struct error *)
{
    const struct json *json = self;

    if (json->quiet)
        return 0;
    report_each(process, report)
        put_total(json, "subtotal", report, process);
    return 0;
}

static int json_stall(void *self, const struct stall *stall, struct error *)
{
    const struct json *json = self;

    if (stall->duration < json->slow)
        return 0;
    put_head(json->out, "event", stall->time);
    fprintf(json->out, ",\"pid\":%d,\"tid\":%d,\"name\":", stall->pid, stall->tid);
    json_put_string(json->out, catalogue_get(stall->metric)->name);
    json_put(json->out, ",\"seconds\":");
    json_put_seconds(json->out, stall->duration);
    json_put(json->out, ",\"detail\":");
    json_put_string(json->out, stall->detail);
    json_put(json->out, "}\n");
    return 0;
}

static bool json_wanted(const struct options *options)
{
    return options->json;
}

static int json_open(const struct output_context *context, void **self, struct error *)
{
    struct json *json = alloc_new(struct json);

    *json = (struct json){context->stream, context->options->quiet, context->options->slow, {0}};
    for (int metric = 0; metric < catalogue_size(); metric++) {
        size_t length;
        FILE *key = must(open_memstream(&json->quoted_key[metric], &length));

        json_put_key(key, ",", catalogue_get(metric)->name);
        json_put(key, "{");
        fclose(key);
    }
    *self = json;
    return 0;
}

static int json_close(void *self, struct error *)
{
    struct json *json = self;

    for (int metric = 0; metric < METRIC_MAX; metric++)
        free(json->quoted_key[metric]);
    free(json);
    return 0;
}

const struct output_ops json_output = {
    .wanted = json_wanted,
    .open = json_open,
    .attach = json_attach,
    .report = json_report,
    .stall = json_stall,
    .totals = json_totals,
    .close = json_close,
};
