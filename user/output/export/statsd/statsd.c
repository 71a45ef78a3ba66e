/* --statsd and --dogstatsd: deltas after each report. */
#include <errno.h>
#include <string.h>
#include <sys/un.h>

#include "output/export/flush.h"
#include "output/export/setting.h"
#include "output/export/statsd/ddtrace.h"
#include "output/export/statsd/sender.h"
#include "output/output.h"

#define DEFAULT_PORT 8125
#define UDP_SIZE 1432
#define UNIX_SIZE 8192

struct statsd {
    struct event_base *loop;
    struct destination destination;
    struct books books;
    struct outbox outbox;
    struct lines lines;
    struct sender *sender;
    bool unsent; /* the books hold something that the outbox has not had */
};

static void fill(void *context)
{
    struct statsd *self = context;

    if (!self->unsent)
        return;
    books_each(account, &self->books) {
        lines_begin(&self->lines, &self->books, &account->source);
        lines_write(&self->lines, &account->values);
    }
    books_settle(&self->books, true);
    self->unsent = false;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? nullptr : text + strlen(prefix);
}

static bool take_path(struct destination *destination, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (*path != '/' || strlen(path) >= sizeof(address.sun_path))
        return false;
    memcpy(address.sun_path, path, strlen(path));
    memcpy(&destination->local.storage, &address, sizeof(address));
    destination->local.size = sizeof(address);
    snprintf(destination->name, sizeof(destination->name), "%s", path);
    return true;
}

static bool take_host(struct destination *destination, const char *text)
{
    struct endpoint *endpoint = &destination->endpoint;

    if (!*text || !endpoint_parse(text, endpoint))
        return false;
    if (!*endpoint->host)
        strcpy(endpoint->host, "localhost");
    if (endpoint->port < 0)
        endpoint->port = DEFAULT_PORT;
    snprintf(destination->name, sizeof(destination->name),
             strchr(endpoint->host, ':') ? "[%s]:%d" : "%s:%d", endpoint->host, endpoint->port);
    return true;
}

static bool take_url(struct destination *destination, const char *url)
{
    const char *path = after(url, "unix://") ?: after(url, "unixgram://");

    if (path || *url == '/')
        return take_path(destination, path ?: url);
    return take_host(destination, after(url, "udp://") ?: url);
}

static int find_agent(const char *given, struct destination *destination, struct error *error)
{
    const char *host = setting("DD_AGENT_HOST") ?: "localhost";
    auto_free char *agent = alloc_format(*host != '[' && strchr(host, ':') ? "[%s]:%s" : "%s:%s",
                                         host, setting("DD_DOGSTATSD_PORT") ?: "");
    const char *origin = *given                           ? "the value of --dogstatsd"
                         : setting("DD_DOGSTATSD_URL")    ? "DD_DOGSTATSD_URL"
                         : setting("DD_DOGSTATSD_SOCKET") ? "DD_DOGSTATSD_SOCKET"
                                                          : "DD_AGENT_HOST or DD_DOGSTATSD_PORT";

    if (take_url(destination, *given ? given : setting(origin) ?: agent))
        return 0;
    return fail(error, EINVAL,
                "%s does not name a receiver; use HOST:PORT, udp://HOST:PORT or unix:///PATH",
                origin);
}

static int read_tags(struct lines *lines, struct error *error)
{
    auto_free char *list = must(strdup(setting("DD_TAGS") ?: ""));
    const char *separator = strchr(list, ',') ? "," : " ";
    bool fits = lines_give_tag(lines, "env", setting("DD_ENV")) &&
                lines_give_tag(lines, "version", setting("DD_VERSION"));

    for (char *rest = list; fits && rest;) {
        char *tag = strsep(&rest, separator);

        fits = lines_give_tag(lines, nullptr, tag + strspn(tag, " "));
    }
    if (fits)
        return 0;
    return fail(error, EINVAL, "DD_ENV, DD_VERSION and DD_TAGS come to over %d bytes; shorten them",
                LINES_TAGS_MAX);
}

static int start(const struct output_context *context, const struct statsd *settings, void **opened)
{
    struct statsd *self = alloc_new(struct statsd);

    *self = *settings;
    self->loop = context->loop;
    self->books.options = context->options;
    self->outbox.limit = self->destination.local.size ? UNIX_SIZE : UDP_SIZE;
    self->lines.outbox = &self->outbox;
    self->sender = sender_new(self->loop, &self->destination, &self->outbox, fill, self);
    *opened = self;
    return 0;
}

static int statsd_open(const struct output_context *context, void **opened, struct error *error)
{
    struct statsd settings = {.outbox.receiver = "--statsd", .books.sum_containers = true};

    if (!take_host(&settings.destination, context->options->statsd))
        return fail(error, EINVAL, "--statsd wants HOST:PORT, such as localhost:8125");
    return start(context, &settings, opened);
}

static int dogstatsd_open(const struct output_context *context, void **opened, struct error *error)
{
    struct statsd settings = {.outbox.receiver = "--dogstatsd", .lines.tagged = true};

    if (find_agent(context->options->dogstatsd, &settings.destination, error) ||
        read_tags(&settings.lines, error))
        return -EINVAL;
    return start(context, &settings, opened);
}

static int statsd_report(void *context, const struct report *report, struct error *)
{
    struct statsd *self = context;

    /* These are levels, so none is owed to a receiver that is behind. */
    if (self->lines.tagged && self->books.options->datadog_names && !outbox_first(&self->outbox)) {
        report_each(process, report)
            ddtrace_write(&self->lines, &self->books, process);
    }
    books_add(&self->books, report);
    self->unsent = true;
    sender_wake(self->sender);
    return 0;
}

static bool is_idle(const void *sender)
{
    return sender_is_idle(sender);
}

static int statsd_close(void *context, struct error *)
{
    struct statsd *self = context;

    flush_until(self->loop, is_idle, self->sender);
    if (self->unsent || outbox_first(&self->outbox))
        say("%s: the last reports did not reach %s", self->outbox.receiver, self->destination.name);
    sender_free(self->sender);
    outbox_free(&self->outbox);
    books_free(&self->books);
    free(self);
    return 0;
}

static bool statsd_wanted(const struct options *options)
{
    return options->statsd;
}

static bool dogstatsd_wanted(const struct options *options)
{
    return options->dogstatsd;
}

const struct output_ops statsd_output = {
    .wanted = statsd_wanted,
    .open = statsd_open,
    .report = statsd_report,
    .close = statsd_close,
};

const struct output_ops dogstatsd_output = {
    .wanted = dogstatsd_wanted,
    .open = dogstatsd_open,
    .report = statsd_report,
    .close = statsd_close,
};
