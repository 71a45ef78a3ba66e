#include "output/output.h"

#include <errno.h>

#include "output/stream.h"

/* An output is one row here. They are opened and called in this order. */
/* clang-format off */
#define OUTPUTS(ROW) \
    ROW(top_output) \
    ROW(json_output) \
    ROW(table_output) \
    ROW(slow_output) \
    ROW(summary_output) \
    ROW(trace_output) \
    ROW(prometheus_output) \
    ROW(otlp_output) \
    ROW(dogstatsd_output) \
    ROW(statsd_output) \
    /* end */
/* clang-format on */

#define DECLARE(name) extern const struct output_ops name;
#define LIST(name) &(name),
OUTPUTS(DECLARE)
static const struct output_ops *const table[] = {OUTPUTS(LIST)};

struct output {
    const struct output_ops *ops;
    void *self;
};

struct outputs {
    struct output_context context;
    VECTOR(struct output) open;
    struct stream *stream;
};

/* Keeps the first failure: the other outputs still get their call, but not their say. */
static void keep_first(int *result, struct error *error, int code, const struct error *cause)
{
    if (code < 0 && !*result) {
        *result = code;
        *error = *cause;
    }
}

#define CALL_EACH(outputs, error, call, argument)                                             \
    ({                                                                                        \
        struct error cause;                                                                   \
        int result = 0;                                                                       \
                                                                                              \
        vector_each(output, &(outputs)->open) {                                               \
            if (output->ops->call)                                                            \
                keep_first(&result, error, output->ops->call(output->self, argument, &cause), \
                           &cause);                                                           \
        }                                                                                     \
        keep_first(&result, error, stream_flush((outputs)->stream, &cause), &cause);          \
        result;                                                                               \
    })

int outputs_open(const struct options *options, struct event_base *loop, struct outputs **outputs,
                 struct error *error)
{
    struct stream *stream = stream_open(options->output, loop, error);

    *outputs = nullptr;
    if (!stream)
        return -EIO;

    struct outputs *opened = alloc_new(struct outputs);

    opened->stream = stream;
    opened->context =
        (struct output_context){options, loop, stream_file(stream), stream_fd(stream)};
    for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
        void *self = nullptr;

        if (!table[i]->wanted(options))
            continue;

        int result = table[i]->open(&opened->context, &self, error);

        if (result < 0) {
            outputs_close(opened, &(struct error){});
            return result;
        }
        *vector_push(&opened->open) = (struct output){table[i], self};
    }
    *outputs = opened;
    return 0;
}

int outputs_attach(struct outputs *outputs, const struct subject *subject, struct error *error)
{
    return CALL_EACH(outputs, error, attach, subject);
}

int outputs_report(struct outputs *outputs, const struct report *report, struct error *error)
{
    return CALL_EACH(outputs, error, report, report);
}

int outputs_stall(struct outputs *outputs, const struct stall *stall, struct error *error)
{
    return CALL_EACH(outputs, error, stall, stall);
}

int outputs_totals(struct outputs *outputs, const struct report *report, struct error *error)
{
    return CALL_EACH(outputs, error, totals, report);
}

int outputs_close(struct outputs *outputs, struct error *error)
{
    struct error cause;
    int result = 0;

    if (!outputs)
        return 0;
    vector_each(output, &outputs->open) {
        keep_first(&result, error, output->ops->close(output->self, &cause), &cause);
        keep_first(&result, error, stream_flush(outputs->stream, &cause), &cause);
    }
    keep_first(&result, error, stream_close(outputs->stream, &cause), &cause);
    vector_free(&outputs->open);
    free(outputs);
    return result;
}
