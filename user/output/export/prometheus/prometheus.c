/* --listen: totals for any number of scrapers. */
#include <event2/buffer.h>
#include <event2/http.h>
#include <string.h>

#include "output/export/prometheus/exposition.h"
#include "output/export/prometheus/server.h"
#include "output/output.h"

/* Slow readers hold on to the pages of earlier reports. With this many held, none is made. */
#define PAGES_MAX 4

struct prometheus {
    struct books books;
    struct server *server;
    /* The responses share the memory of the page. It is made when a report is first asked for. */
    struct evbuffer *page;
    bool page_is_current;
    size_t *pages_held; /* counts this too: libevent may let go of a page after we have closed */
};

static void drop_hold(const void *data, size_t size, void *context)
{
    size_t *held = context;

    (void)data, (void)size;
    if (!--*held)
        free(held);
}

static void refresh_page(struct prometheus *self)
{
    static const char end[] = "# EOF\n";

    if (self->page_is_current || *self->pages_held > PAGES_MAX)
        return;
    if (self->page)
        evbuffer_free(self->page);
    self->page = must(evbuffer_new());
    exposition_write(self->page, &self->books);
    /* The last line is the last that a response lets go of. */
    ++*self->pages_held;
    evbuffer_add_reference(self->page, end, strlen(end), drop_hold, self->pages_held);
    self->page_is_current = true;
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
        if (metrics) {
            refresh_page(self);
            evbuffer_add_buffer_reference(body, self->page);
        } else {
            evbuffer_add_printf(body, found ? "ok\n" : "see /metrics or /healthz\n");
        }
    }
    evhttp_send_reply(request, found ? HTTP_OK : HTTP_NOTFOUND, found ? "OK" : "Not Found", NULL);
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
    self->pages_held = alloc_new(size_t);
    *self->pages_held = 1;
    *opened = self;
    return 0;
}

static int prometheus_report(void *context, const struct report *report, struct error *error)
{
    struct prometheus *self = context;

    (void)error;
    books_add(&self->books, report);
    books_expire(&self->books);
    self->page_is_current = false;
    server_resume(self->server);
    return 0;
}

static int prometheus_close(void *context, struct error *error)
{
    struct prometheus *self = context;

    (void)error;
    server_close(self->server);
    if (self->page)
        evbuffer_free(self->page);
    drop_hold(NULL, 0, self->pages_held);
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
