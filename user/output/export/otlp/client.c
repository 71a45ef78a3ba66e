#include "output/export/otlp/client.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdio.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "output/export/otlp/tls.h"

#define REPLY_SIZE_MAX 65536L /* of the headers, and of the body */
#define RETRY_AFTER_MAX 300   /* seconds */
#define GZIP_WINDOW (16 + 13) /* 16 asks for the gzip format */
#define GZIP_MEMORY 6

struct client {
    struct event_base *loop;
    const struct otlp_config *config;
    client_replied *replied;
    void *context;
    struct peer *peer;
    struct tls *tls;
    struct evhttp_connection *connection;
    bool reusable;
    /* Ends the post: at its deadline, or at once when libevent's own calls have returned. */
    struct event *finish;

    const void *data; /* nullptr between posts */
    size_t size;
    bool answered; /* libevent is done with the request */
    bool reused;
    struct reply reply;
    struct evbuffer *body;
    char cause[256];
};

static void disconnect(struct client *client)
{
    if (client->connection)
        evhttp_connection_free(client->connection);
    client->connection = nullptr;
    client->reusable = false;
}

static void on_disconnect(struct evhttp_connection *, void *context)
{
    ((struct client *)context)->reusable = false;
}

static void connect_to(struct client *client, const struct address *address)
{
    const struct endpoint *endpoint = &client->config->endpoint;
    struct timeval timeout = clock_timeval(client->config->timeout + SECOND);
    struct bufferevent *stream =
        client->tls ? tls_stream(client->tls, client->loop, endpoint->host)
                    : must(bufferevent_socket_new(client->loop, -1, BEV_OPT_CLOSE_ON_FREE));
    char numeric[NI_MAXHOST] = "";

    disconnect(client);
    getnameinfo((const struct sockaddr *)&address->storage, address->size, numeric, sizeof(numeric),
                nullptr, 0, NI_NUMERICHOST);
    bufferevent_setwatermark(stream, EV_READ, 0, 2 * REPLY_SIZE_MAX);
    client->connection = must(evhttp_connection_base_bufferevent_new(client->loop, nullptr, stream,
                                                                     numeric, endpoint->port));
    client->reusable = true;
    evhttp_connection_set_closecb(client->connection, on_disconnect, client);
    evhttp_connection_set_timeout_tv(client->connection, &timeout);
    evhttp_connection_set_max_headers_size(client->connection, REPLY_SIZE_MAX);
    evhttp_connection_set_max_body_size(client->connection, REPLY_SIZE_MAX);
}

/* The header holds seconds or a date. */
static uint64_t retry_after(const char *text)
{
    struct tm date = {};
    long long seconds = strptime(text, "%a, %d %b %Y %T GMT", &date) ? timegm(&date) - time(nullptr)
                                                                     : strtoll(text, nullptr, 10);

    return seconds < 0 ? 0 : (seconds < RETRY_AFTER_MAX ? seconds : RETRY_AFTER_MAX) * SECOND;
}

/* The status stands even if the body never comes, so that accepted deltas are not sent twice. */
static int on_headers(struct evhttp_request *request, void *context)
{
    struct client *client = context;
    const char *after =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Retry-After");
    int status = evhttp_request_get_response_code(request);

    client->reply.status = status >= HTTP_OK ? status : 0;
    client->reply.retry_after = retry_after(after ?: "");
    return 0;
}

static void on_response(struct evhttp_request *request, void *context)
{
    struct client *client = context;

    if (request && client->reply.status)
        evbuffer_add_buffer(client->body, evhttp_request_get_input_buffer(request));
    else
        client->reusable = false;
    client->answered = true;
    event_active(client->finish, EV_TIMEOUT, 0);
}

static void add_compressed(struct evbuffer *body, const void *data, size_t size)
{
    z_stream zip = {.next_in = data, .avail_in = size};
    struct evbuffer_iovec room;
    int result =
        deflateInit2(&zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY, Z_DEFAULT_STRATEGY);

    must(result == Z_OK ? &zip : nullptr);
    must(evbuffer_reserve_space(body, (long)deflateBound(&zip, size), &room, 1) == 1 ? body
                                                                                     : nullptr);
    zip.next_out = room.iov_base;
    zip.avail_out = room.iov_len;
    deflate(&zip, Z_FINISH);
    room.iov_len = zip.total_out;
    evbuffer_commit_space(body, &room, 1);
    deflateEnd(&zip);
}

static void set_header(struct evkeyvalq *headers, const char *name, const char *value)
{
    evhttp_remove_header(headers, name);
    evhttp_add_header(headers, name, value);
}

static void send_request(struct client *client)
{
    const struct otlp_config *config = client->config;
    struct evhttp_request *request = must(evhttp_request_new(on_response, client));
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    evhttp_request_set_header_cb(request, on_headers);
    set_header(headers, "Host", config->authority);
    set_header(headers, "User-Agent", "jitstat/" JITSTAT_VERSION);
    vector_each(header, &config->headers.all)
        set_header(headers, header->key, header->value);
    set_header(headers, "Content-Type", "application/x-protobuf");
    if (config->gzip) {
        set_header(headers, "Content-Encoding", "gzip");
        add_compressed(body, client->data, client->size);
    } else {
        evbuffer_add(body, client->data, client->size);
    }
    if (evhttp_make_request(client->connection, request, EVHTTP_REQ_POST, config->target))
        on_response(nullptr, client);
}

static void on_found(void *context, const struct address *address, const char *cause)
{
    struct client *client = context;

    if (!client->data)
        return;
    if (address) {
        connect_to(client, address);
        send_request(client);
    } else {
        snprintf(client->cause, sizeof(client->cause), "%s; check the name", cause);
        event_active(client->finish, EV_TIMEOUT, 0);
    }
}

static void explain(struct client *client)
{
    const char *tls = nullptr;

    if (client->tls && client->connection)
        tls = tls_failure(evhttp_connection_get_bufferevent(client->connection));
    if (tls)
        snprintf(client->cause, sizeof(client->cause),
                 "TLS failed (%s); check the URL and OTEL_EXPORTER_OTLP_CERTIFICATE", tls);
    else if (!*client->cause)
        snprintf(client->cause, sizeof(client->cause),
                 "%s; check that an OTLP/HTTP receiver is there",
                 client->answered     ? "the connection failed"
                 : client->connection ? "no answer came in time"
                                      : "its name was not resolved in time");
}

static void on_finish(evutil_socket_t, short, void *context)
{
    struct client *client = context;
    bool more_addresses = false;

    event_del(client->finish);
    if (!client->reply.status) {
        explain(client);
        more_addresses = client->connection && !client->reused && peer_reject(client->peer);
    }
    if (!client->answered || !client->reusable)
        disconnect(client);
    if (more_addresses) {
        client_post(client, client->data, client->size);
        return;
    }
    client->data = nullptr;
    client->reply.cause = client->cause;
    client->reply.size = evbuffer_get_length(client->body);
    client->reply.body = evbuffer_pullup(client->body, -1);
    client->replied(client->context, &client->reply);
    evbuffer_drain(client->body, client->reply.size);
}

void client_post(struct client *client, const void *data, size_t size)
{
    struct timeval timeout = clock_timeval(client->config->timeout);

    client->data = data;
    client->size = size;
    client->answered = false;
    client->reused = client->reusable;
    client->reply = (struct reply){};
    client->cause[0] = '\0';
    evtimer_add(client->finish, &timeout);
    if (client->reused) {
        send_request(client);
    } else {
        disconnect(client);
        peer_find(client->peer);
    }
}

int client_open(struct event_base *loop, const struct otlp_config *config, client_replied *replied,
                void *context, struct client **opened, struct error *error)
{
    struct tls *tls = nullptr;
    int result = config->tls ? tls_open(config, &tls, error) : 0;

    if (result < 0)
        return result;

    struct client *client = alloc_new(struct client);

    *client = (struct client){
        .loop = loop,
        .config = config,
        .replied = replied,
        .context = context,
        .peer = peer_new(loop, &config->endpoint, on_found, client),
        .tls = tls,
        .finish = must(evtimer_new(loop, on_finish, client)),
        .body = must(evbuffer_new()),
    };
    *opened = client;
    return 0;
}

void client_close(struct client *client)
{
    disconnect(client);
    event_free(client->finish);
    evbuffer_free(client->body);
    peer_free(client->peer);
    tls_close(client->tls);
    free(client);
}
