/*
 * --trace: a timeline in the Chrome trace format, an event a line. Times are microseconds since
 * the epoch, so that the timeline can be laid beside other logs.
 */
#include <errno.h>

#include "output/json_text.h"
#include "output/output.h"
#include "output/stream.h"

struct trace {
    struct stream *stream;
    FILE *out;
    const char *separator;
};

static void begin_event(struct trace *trace, const char *phase, const char *name, pid_t pid,
                        uint64_t time)
{
    FILE *out = trace->out;

    json_put(out, trace->separator);
    trace->separator = ",\n";
    json_put(out, "{\"ph\":\"");
    json_put(out, phase);
    json_put(out, "\",\"name\":");
    json_put_string(out, name);
    json_put(out, ",\"pid\":");
    json_put_integer(out, pid);
    json_put(out, ",\"ts\":");
    json_put_decimal(out, time, 3);
}

static int trace_attach(void *self, const struct subject *subject, struct error *error)
{
    struct trace *trace = self;
    auto_free char *name = alloc_format("%s (%s%s%s)", subject->program, subject->runtime,
                                        subject->version[0] ? " " : "", subject->version);

    begin_event(trace, "M", "process_name", subject->pid, subject->attached);
    json_put(trace->out, ",\"args\":{\"name\":");
    json_put_string(trace->out, name);
    json_put(trace->out, "}}");
    return stream_flush(trace->stream, error);
}

static int trace_stall(void *self, const struct stall *stall, struct error *)
{
    struct trace *trace = self;

    begin_event(trace, "X", catalogue_get(stall->metric)->name, stall->pid, stall->time);
    json_put(trace->out, ",\"dur\":");
    json_put_decimal(trace->out, stall->duration, 3);
    json_put(trace->out, ",\"tid\":");
    json_put_integer(trace->out, stall->tid);
    json_put(trace->out, ",\"args\":{\"detail\":");
    json_put_string(trace->out, stall->detail);
    json_put(trace->out, "}}");
    return 0;
}

/* A viewer names the track by the metric and `key`. */
static void put_counter(struct trace *trace, pid_t pid, uint64_t time, int metric, const char *key,
                        const struct cell *cell)
{
    begin_event(trace, "C", catalogue_get(metric)->name, pid, time);
    if (cell->estimated)
        json_put(trace->out, ",\"cat\":\"estimated\"");
    json_put_key(trace->out, ",\"args\":{", key);
    json_put_value(trace->out, metric, cell);
    json_put(trace->out, "}}");
}

static void put_metric(struct trace *trace, const struct process_report *process, int metric,
                       uint64_t time)
{
    const struct metric *declared = catalogue_get(metric);
    const char *unit = declared->unit == UNIT_NONE ? "count" : unit_name(declared->unit);
    pid_t pid = process->subject->pid;
    struct cell sum;

    if (declared->kind == KIND_RATIO) {
        values_each_of(series, process->delta, metric) {
            if (series->cell.count)
                put_counter(trace, pid, time, metric, series->label ?: unit, &series->cell);
        }
    } else if (declared->unit != UNIT_MB_PER_SECOND && values_sum(process->delta, metric, &sum)) {
        put_counter(trace, pid, time, metric, unit, &sum);
        cell_free(&sum);
    }
}

static int trace_report(void *self, const struct report *report, struct error *error)
{
    struct trace *trace = self;

    report_each(process, report) {
        int done = -1;

        /* A metric gets its track when it first moves. */
        values_each(series, process->total) {
            if (series->metric == done || !series->cell.sum)
                continue;
            done = series->metric;
            /* A viewer draws a value from its time on, so a delta goes where its interval began. */
            bool level = catalogue_get(done)->kind == KIND_GAUGE;

            put_metric(trace, process, done, report->time - (level ? 0 : process->duration));
        }
    }
    return stream_flush(trace->stream, error);
}

static bool trace_wanted(const struct options *options)
{
    return options->trace;
}

static int trace_close(void *self, struct error *error)
{
    auto_free struct trace *trace = self;

    json_put(trace->out, "\n]}\n");
    return stream_close(trace->stream, error);
}

static int trace_open(const struct output_context *context, void **self, struct error *error)
{
    struct stream *stream = stream_open(context->options->trace, context->loop, error);

    if (!stream)
        return -EIO;

    struct trace *trace = alloc_new(struct trace);

    *trace = (struct trace){stream, stream_file(stream), "\n"};
    json_put(trace->out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");

    int result = stream_flush(stream, error);

    if (result < 0)
        trace_close(trace, error);
    else
        *self = trace;
    return result;
}

const struct output_ops trace_output = {
    .wanted = trace_wanted,
    .open = trace_open,
    .attach = trace_attach,
    .report = trace_report,
    .stall = trace_stall,
    .close = trace_close,
};
