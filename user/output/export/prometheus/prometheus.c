/* --listen: totals for any number of scrapers. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <string.h>

#include "output/export/prometheus/exposition.h"
#include "output/export/prometheus/server.h"
#include "output/output.h"

/* Slow readers hold on to the pages of earlier reports. With this many held, none is made. */
#define SNAPSHOTS_MAX 4

/* The text of one report, shared by its responses. It is made when it is first asked for. */
struct snapshot {
    char *text;
    size_t size;
    size_t holders;
};

struct prometheus {
    struct books books;
    struct server *server;
    struct snapshot *latest;
    bool outdated;
};

/* Not in `struct prometheus`, as libevent may let go of a response after that is closed. */
static size_t snapshots;

static void release(const void *, size_t, void *context)
{
    struct snapshot *snapshot = context;

    if (!snapshot || --snapshot->holders)
        return;
    free(snapshot->text);
    free(snapshot);
    snapshots--;
}

static void refresh(struct prometheus *self)
{
    if (self->latest && (!self->outdated || snapshots >= SNAPSHOTS_MAX))
        return;
    release(nullptr, 0, self->latest);
    self->latest = alloc_new(struct snapshot);
    self->latest->holders = 1;
    self->outdated = false;
    snapshots++;

    FILE *page = must(open_memstream(&self->latest->text, &self->latest->size));

    exposition_write(page, &self->books);
    must(fclose(page) ? nullptr : self->latest->text);
}

static void add_page(struct prometheus *self, struct evbuffer *body)
{
    refresh(self);
    if (self->latest->size && !evbuffer_add_reference(body, self->latest->text, self->latest->size,
                                                      release, self->latest))
        self->latest->holders++;
}

static void answer(struct evhttp_request *request, void *context)
{
    struct prometheus *self = context;
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)) ?: "";
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    bool metrics = !strcmp(path, "/metrics");
    bool found = metrics || !strcmp(path, "/healthz");

    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      metrics ? "text/plain; version=0.0.4; charset=utf-8" : "text/plain");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
        if (metrics)
            add_page(self, body);
        else
            evbuffer_add_printf(body, found ? "ok\n" : "see /metrics or /healthz\n");
    }
    evhttp_send_reply(request, found ? HTTP_OK : HTTP_NOTFOUND, found ? "OK" : "Not Found",
                      nullptr);
}

static bool prometheus_wanted(const struct options *options)
{
    return options->listen;
}

static int prometheus_open(const struct output_context *context, void **opened, struct error *error)
{
    struct prometheus *self = alloc_new(struct prometheus);
    int result = exposition_check_names(error)
                     ?: server_open(context->loop, context->options->listen, answer, self,
                                    &self->server, error);

    if (result < 0) {
        free(self);
        return result;
    }
    self->books.options = context->options;
    *opened = self;
    return 0;
}

static int prometheus_report(void *context, const struct report *report, struct error *)
{
    struct prometheus *self = context;

    books_add(&self->books, report);
    books_expire(&self->books);
    self->outdated = true;
    server_resume(self->server);
    return 0;
}

static int prometheus_close(void *context, struct error *)
{
    struct prometheus *self = context;

    server_close(self->server);
    release(nullptr, 0, self->latest);
    books_free(&self->books);
    free(self);
    return 0;
}

const struct output_ops prometheus_output = {
    .wanted = prometheus_wanted,
    .open = prometheus_open,
    .report = prometheus_report,
    .close = prometheus_close,
};
