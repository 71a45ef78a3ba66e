/* An HTTP server on which no client can hold much memory, or any for long. */
#pragma once

#include "base/error.h"

struct event_base;
struct evhttp_request;
struct server;

/* Answers one GET or HEAD. The connection closes after it. */
typedef void server_handler(struct evhttp_request *request, void *context);

/* `where` is [HOST]:PORT. Returns -EINVAL if it is not. */
int server_open(struct event_base *loop, const char *where, server_handler *handler, void *context,
                struct server **server, struct error *error);
/* Accepts connections again, if it had stopped for want of descriptors. */
void server_resume(struct server *server);
void server_close(struct server *server);
