/* A host and port, and the addresses that they stand for, found without blocking the loop. */
#pragma once

#include <event2/util.h>
#include <netdb.h>
#include <sys/socket.h>

#define PEER_ADDRESSES_MAX 8

struct event_base;
struct evhttp_uri;

struct endpoint {
    char host[256]; /* without brackets; may be empty */
    int port;       /* -1 if none was given */
};

/* Reads [HOST][:PORT], where an IPv6 HOST is in brackets. */
bool endpoint_parse(const char *text, struct endpoint *endpoint);
bool endpoint_of_uri(const struct evhttp_uri *uri, struct endpoint *endpoint);

struct address {
    struct sockaddr_storage storage;
    socklen_t size;
};

/* IPv4 first, since receivers on "localhost" seldom listen on ::1. */
struct addresses {
    struct address items[PEER_ADDRESSES_MAX];
    size_t count;
    int failure; /* for gai_strerror(), if there are none */
};

/* Blocks, unless `flags` has AI_NUMERICHOST. */
void endpoint_resolve(const struct endpoint *endpoint, int flags, struct addresses *addresses);

struct peer;

/* Called from the loop with the address to try, or with nullptr and the cause. */
typedef void peer_found(void *context, const struct address *address, const char *cause);

struct peer *peer_new(struct event_base *loop, const struct endpoint *endpoint, peer_found *found,
                      void *context);
/* Asks for an address. The name is looked up again when all have failed, or after a minute. */
void peer_find(struct peer *peer);
/* Gives up on the last address found. True if there is another that has not been tried. */
bool peer_reject(struct peer *peer);
/* Whether peer_find() would look the name up again. */
bool peer_is_stale(const struct peer *peer);
void peer_free(struct peer *peer);
