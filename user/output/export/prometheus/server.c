#include "output/export/prometheus/server.h"

#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "output/export/peer.h"

#define CLIENTS_MAX 128 /* further ones wait in the kernel's backlog */
#define REQUEST_SIZE_MAX 8192UL
#define REQUEST_TIME (2 * SECOND)
#define RESPONSE_TIME (10 * SECOND)

/* libevent's own timeouts start again with every byte, so each client gets a deadline here. */
struct client {
    struct server *server;
    struct event *timer; /* nullptr if the slot is free */
    struct bufferevent *stream;
    struct evhttp_connection *connection;
};

struct server {
    struct evhttp *http;
    struct evconnlistener *listener;
    server_handler *handler;
    void *context;
    struct client clients[CLIENTS_MAX];
    size_t count;
};

void server_resume(struct server *server)
{
    if (server->listener && server->count < CLIENTS_MAX)
        evconnlistener_enable(server->listener);
}

static void release(struct client *client)
{
    struct server *server = client->server;

    event_free(client->timer);
    bufferevent_decref(client->stream);
    *client = (struct client){};
    server->count--;
    server_resume(server);
}

static void on_close(struct evhttp_connection *, void *client)
{
    release(client);
}

static void allow(struct client *client, uint64_t time)
{
    struct timeval limit = clock_timeval(time);

    evtimer_add(client->timer, &limit);
}

/* libevent 2.1 does not announce a new connection, but makes it the argument of its stream. */
static void adopt(struct client *client)
{
    void *connection = nullptr;

    bufferevent_getcb(client->stream, nullptr, nullptr, nullptr, &connection);
    if (!connection) {
        release(client);
        return;
    }
    client->connection = connection;
    evhttp_connection_set_closecb(connection, on_close, client);
    allow(client, REQUEST_TIME);
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct client *client = context;
    struct evhttp_connection *connection = client->connection;

    if (!connection) {
        adopt(client);
        return;
    }
    evhttp_connection_set_closecb(connection, nullptr, nullptr);
    release(client);
    evhttp_connection_free(connection);
}

static struct bufferevent *on_accept(struct event_base *loop, void *context)
{
    struct server *server = context;
    struct client *client = server->clients;

    while (client->timer)
        client++;
    if (++server->count == CLIENTS_MAX)
        evconnlistener_disable(server->listener);
    client->server = server;
    client->stream = must(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_incref(client->stream);
    bufferevent_setwatermark(client->stream, EV_READ, 0, 2 * REQUEST_SIZE_MAX);
    /* This runs before the loop next polls, so before anything is read from the client. */
    client->timer = must(evtimer_new(loop, on_timer, client));
    event_active(client->timer, EV_TIMEOUT, 0);
    return client->stream;
}

static void on_accept_failure(struct evconnlistener *listener, void *)
{
    evconnlistener_disable(listener);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct server *server = context;

    for (struct client *client = server->clients; client < server->clients + CLIENTS_MAX; client++)
        if (client->connection == evhttp_request_get_connection(request))
            allow(client, RESPONSE_TIME);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    server->handler(request, server->context);
}

static int bind_to(struct event_base *loop, const char *where, struct evconnlistener **listener,
                   struct error *error)
{
    struct addresses addresses;
    struct endpoint endpoint;

    if (!endpoint_parse(where, &endpoint) || endpoint.port < 0)
        return fail(error, EINVAL, "--listen wants [HOST]:PORT, such as :9464 or [::1]:9464");
    if (!*endpoint.host)
        strcpy(endpoint.host, "127.0.0.1");
    endpoint_resolve(&endpoint, 0, &addresses);
    if (!addresses.count)
        return fail(error, ENOENT, "cannot listen on %s: %s; give an address of this host", where,
                    gai_strerror(addresses.failure));
    *listener = evconnlistener_new_bind(
        loop, nullptr, nullptr, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        SOMAXCONN, (struct sockaddr *)&addresses.items[0].storage, (int)addresses.items[0].size);
    if (!*listener)
        return fail(error, EIO, "cannot listen on %s: %s; choose another %s", where,
                    strerror(errno), errno == EADDRINUSE || errno == EACCES ? "port" : "address");
    return 0;
}

int server_open(struct event_base *loop, const char *where, server_handler *handler, void *context,
                struct server **server, struct error *error)
{
    struct evconnlistener *listener = nullptr;
    int result = bind_to(loop, where, &listener, error);

    if (result < 0)
        return result;

    struct evhttp *http = must(evhttp_new(loop));

    *server = alloc_new(struct server);
    **server =
        (struct server){.http = http, .listener = listener, .handler = handler, .context = context};
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, REQUEST_SIZE_MAX);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_bevcb(http, on_accept, *server);
    evhttp_set_gencb(http, on_request, *server);
    must(evhttp_bind_listener(http, listener));
    evconnlistener_set_error_cb(listener, on_accept_failure);
    return 0;
}

void server_close(struct server *server)
{
    server->listener = nullptr;
    evhttp_free(server->http);
    for (struct client *client = server->clients; client < server->clients + CLIENTS_MAX; client++)
        if (client->timer)
            release(client);
    free(server);
}
