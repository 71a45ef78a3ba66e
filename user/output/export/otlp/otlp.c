/*
 * --otlp: pushes after each report, one request at a time. A request that may be retried is sent
 * again unchanged, so a receiver can recognise one that it has already had.
 */
#include <event2/event.h>
#include <inttypes.h>

#include "output/export/flush.h"
#include "output/export/otlp/client.h"
#include "output/export/otlp/encode.h"
#include "output/output.h"

#define REQUEST_SIZE (512 * 1024UL)
#define BACKOFF_FIRST (200 * MILLISECOND)
#define BACKOFF_MAX (30 * SECOND)
#define CLOSING_FAILURES_MAX 3

struct otlp {
    struct event_base *loop;
    struct otlp_config config;
    struct books books;
    struct outbox outbox;
    struct client *client;
    struct event *next_post;
    bool posting;
    bool unsent;     /* the books hold something that the outbox has not had */
    bool due;        /* and it should go as soon as the outbox is empty */
    uint64_t waited; /* since it was last due */
    unsigned failures;
    uint64_t not_before; /* as the receiver asked */
};

static void post_after(struct otlp *self, uint64_t delay)
{
    struct timeval wait = clock_timeval(delay);

    evtimer_add(self->next_post, &wait);
}

static void post(evutil_socket_t, short, void *context)
{
    struct otlp *self = context;

    if (!outbox_first(&self->outbox) && self->due) {
        otlp_encode(&self->books, &self->config, &self->outbox);
        books_settle(&self->books, self->config.deltas);
        self->unsent = self->due = false;
    }

    const struct parcel *parcel = outbox_first(&self->outbox);

    self->posting = parcel;
    if (parcel)
        client_post(self->client, parcel->data, parcel->size);
}

static bool may_retry(int status)
{
    return !status || status == 429 || status == 502 || status == 503 || status == 504;
}

/* Between half and all of a doubling delay, so that hosts do not all return at once. */
static uint64_t backoff(unsigned failures)
{
    uint64_t delay = BACKOFF_FIRST << (failures < 16 ? failures : 16);

    delay = delay < BACKOFF_MAX ? delay : BACKOFF_MAX;
    return delay / 2 + clock_now() / MICROSECOND % 1000 * (delay / 2000);
}

static void retry(struct otlp *self, const struct reply *reply)
{
    uint64_t delay = backoff(self->failures++);

    if (reply->status)
        outbox_failed(&self->outbox, "%s answered %d; reports are kept until it takes them",
                      self->config.authority, reply->status);
    else
        outbox_failed(&self->outbox, "cannot send to %s, so reports are being kept: %s",
                      self->config.authority, reply->cause);
    self->not_before = clock_now() + reply->retry_after;
    post_after(self, reply->retry_after > delay ? reply->retry_after : delay);
}

/* What a receiver says in words is not shown, because it may repeat a header. */
static void on_reply(void *context, const struct reply *reply)
{
    struct otlp *self = context;
    uint64_t rejected;

    self->posting = false;
    if (may_retry(reply->status)) {
        retry(self, reply);
        return;
    }
    if (reply->status / 100 != 2)
        outbox_failed(&self->outbox, "%s refused a report with status %d; check %s",
                      self->config.authority, reply->status,
                      reply->status == 401 || reply->status == 403 ? "OTEL_EXPORTER_OTLP_HEADERS"
                                                                   : "the URL and its log");
    else if ((rejected = otlp_rejected(reply->body, reply->size)))
        outbox_failed(&self->outbox, "%s rejected %" PRIu64 " points of a report; check its log",
                      self->config.authority, rejected);
    else
        outbox_delivered(&self->outbox);
    self->failures = 0;
    outbox_pop(&self->outbox);
    post_after(self, 0);
}

static bool otlp_wanted(const struct options *options)
{
    return options->otlp;
}

static int otlp_open(const struct output_context *context, void **opened, struct error *error)
{
    struct otlp *self = alloc_new(struct otlp);
    int result =
        otlp_config_read(context->options->otlp, &self->config, error)
            ?: client_open(context->loop, &self->config, on_reply, self, &self->client, error);

    if (result < 0) {
        otlp_config_free(&self->config);
        free(self);
        return result;
    }
    self->loop = context->loop;
    self->books.options = context->options;
    self->outbox = (struct outbox){.limit = REQUEST_SIZE, .receiver = "--otlp"};
    self->next_post = must(evtimer_new(context->loop, post, self));
    *opened = self;
    return 0;
}

static int otlp_report(void *context, const struct report *report, struct error *)
{
    struct otlp *self = context;

    books_add(&self->books, report);
    self->unsent = true;
    self->waited += report->duration;
    /* At the report nearest to the time. */
    if (self->waited + report->duration / 2 < self->config.interval)
        return 0;
    self->waited = 0;
    self->due = true;
    if (!self->posting && !evtimer_pending(self->next_post, nullptr))
        post_after(self, 0);
    return 0;
}

static bool is_delivered(const struct otlp *self)
{
    return !outbox_first(&self->outbox) && !self->unsent;
}

static bool is_done(const void *context)
{
    const struct otlp *self = context;

    return is_delivered(self) || self->failures >= CLOSING_FAILURES_MAX ||
           self->not_before > clock_now() + FLUSH_LIMIT;
}

static int otlp_close(void *context, struct error *)
{
    struct otlp *self = context;
    uint64_t now = clock_now();

    self->due = self->unsent;
    self->failures = 0;
    if (!self->posting)
        post_after(self, self->not_before > now ? self->not_before - now : 0);
    flush_until(self->loop, is_done, self);
    if (!is_delivered(self))
        say("--otlp: the last reports did not reach %s", self->config.authority);
    event_free(self->next_post);
    client_close(self->client);
    outbox_free(&self->outbox);
    books_free(&self->books);
    otlp_config_free(&self->config);
    free(self);
    return 0;
}

const struct output_ops otlp_output = {
    .wanted = otlp_wanted,
    .open = otlp_open,
    .report = otlp_report,
    .close = otlp_close,
};
