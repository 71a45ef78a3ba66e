#include "output/export/peer.h"

#include <event2/event.h>
#include <event2/http.h>
#include <nss.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

#define LOOKUP_LIFETIME (60 * SECOND)
#define LOOKUP_PAUSE SECOND /* between lookups while every address fails */

struct peer {
    struct endpoint endpoint;
    peer_found *found;
    void *context;
    struct event *answer; /* waits for the lookup's socket, or is made active by hand */
    bool finding;
    struct addresses known;
    size_t current;
    uint64_t learned; /* 0 before the first lookup */
};

/* Belongs to its thread, which may outlive the peer. */
struct lookup {
    struct endpoint endpoint;
    int fd;
};

bool endpoint_of_uri(const struct evhttp_uri *uri, struct endpoint *endpoint)
{
    const char *host = evhttp_uri_get_host(uri) ?: "";
    int brackets = *host == '[';
    int length = (int)strlen(host) - 2 * brackets;

    snprintf(endpoint->host, sizeof(endpoint->host), "%.*s", length, host + brackets);
    endpoint->port = evhttp_uri_get_port(uri);

    /* A port given alone would be taken for an address. */
    bool is_number = *host && !host[strspn(host, "0123456789")];

    return length < (int)sizeof(endpoint->host) && endpoint->port != 0 && !is_number;
}

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
    auto_free char *authority = alloc_format("//%s", text);
    struct evhttp_uri *uri = strpbrk(text, "/?#@") ? nullptr : evhttp_uri_parse(authority);

    if (!uri)
        return false;

    bool valid = endpoint_of_uri(uri, endpoint);

    evhttp_uri_free(uri);
    return valid;
}

static void take_family(struct addresses *addresses, const struct addrinfo *list, int family)
{
    for (; list && addresses->count < PEER_ADDRESSES_MAX; list = list->ai_next) {
        struct address address = {.size = list->ai_addrlen};
        bool wanted = list->ai_family == family;

        memcpy(&address.storage, list->ai_addr, list->ai_addrlen);
        for (size_t i = 0; i < addresses->count; i++)
            wanted &= memcmp(&addresses->items[i].storage, list->ai_addr, list->ai_addrlen) != 0;
        if (wanted)
            addresses->items[addresses->count++] = address;
    }
}

/* A static program has no loader, and must not take in the modules of another C library. */
static void choose_sources(void)
{
    if (!getauxval(AT_BASE))
        __nss_configure_lookup("hosts", "files dns");
}

void endpoint_resolve(const struct endpoint *endpoint, int flags, struct addresses *addresses)
{
    static pthread_once_t chosen = PTHREAD_ONCE_INIT;
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list;
    char port[16];

    pthread_once(&chosen, choose_sources);
    snprintf(port, sizeof(port), "%d", endpoint->port);
    memset(addresses, 0, sizeof(*addresses));
    addresses->failure = getaddrinfo(endpoint->host, port, &hints, &list);
    if (addresses->failure)
        return;
    take_family(addresses, list, AF_INET);
    take_family(addresses, list, AF_INET6);
    freeaddrinfo(list);
}

static void *look_up(void *argument)
{
    auto_free struct lookup *lookup = argument;
    struct addresses addresses;

    endpoint_resolve(&lookup->endpoint, 0, &addresses);
    send(lookup->fd, &addresses, sizeof(addresses), MSG_NOSIGNAL);
    close(lookup->fd);
    return nullptr;
}

/* The system's resolver blocks, so it gets a thread. Returns the socket of its answer, or -1. */
static int start_lookup(const struct endpoint *endpoint)
{
    sigset_t all, before;
    pthread_t thread;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -1;

    struct lookup *lookup = alloc_new(struct lookup);

    *lookup = (struct lookup){*endpoint, ends[1]};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, nullptr, look_up, lookup)) {
        close(ends[1]);
        free(lookup);
    } else {
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return ends[0];
}

/* While the resolver is away, the addresses that it gave before are the best there are. */
static void learn(struct peer *peer, const struct addresses *fresh)
{
    size_t current = 0;

    for (size_t i = 0; peer->current < peer->known.count && i < fresh->count; i++) {
        const struct address *working = &peer->known.items[peer->current];

        if (!memcmp(&fresh->items[i].storage, &working->storage, working->size))
            current = i;
    }
    if (fresh->count || !peer->known.count)
        peer->known = *fresh;
    if (fresh->count || peer->current >= peer->known.count)
        peer->current = current;
    peer->learned = clock_now();
}

static void on_answer(evutil_socket_t fd, short events, void *context)
{
    struct peer *peer = context;

    if (events & EV_READ) {
        struct addresses fresh = {.failure = EAI_AGAIN};

        recv(fd, &fresh, sizeof(fresh), MSG_DONTWAIT);
        close(fd);
        learn(peer, &fresh);
    }
    peer->finding = false;
    if (peer->current < peer->known.count)
        peer->found(peer->context, &peer->known.items[peer->current], nullptr);
    else
        peer->found(peer->context, nullptr, gai_strerror(peer->known.failure ?: EAI_AGAIN));
}

struct peer *peer_new(struct event_base *loop, const struct endpoint *endpoint, peer_found *found,
                      void *context)
{
    struct peer *peer = alloc_new(struct peer);

    *peer = (struct peer){.endpoint = *endpoint, .found = found, .context = context};
    peer->answer = must(event_new(loop, -1, 0, on_answer, peer));
    return peer;
}

bool peer_is_stale(const struct peer *peer)
{
    uint64_t lifetime = peer->current < peer->known.count ? LOOKUP_LIFETIME : LOOKUP_PAUSE;

    return !peer->learned || clock_now() - peer->learned > lifetime;
}

void peer_find(struct peer *peer)
{
    int fd = -1;

    if (peer->finding)
        return;
    peer->finding = true;
    if (peer_is_stale(peer)) {
        struct addresses literal;

        endpoint_resolve(&peer->endpoint, AI_NUMERICHOST, &literal);
        if (literal.count)
            learn(peer, &literal);
        else
            fd = start_lookup(&peer->endpoint);
    } else if (peer->current >= peer->known.count) {
        peer->current = 0;
    }
    event_assign(peer->answer, event_get_base(peer->answer), fd, fd < 0 ? 0 : EV_READ, on_answer,
                 peer);
    if (fd < 0)
        event_active(peer->answer, EV_TIMEOUT, 0);
    else
        event_add(peer->answer, nullptr);
}

bool peer_reject(struct peer *peer)
{
    return ++peer->current < peer->known.count;
}

void peer_free(struct peer *peer)
{
    if (!peer)
        return;

    int fd = peer->finding ? event_get_fd(peer->answer) : -1;

    event_free(peer->answer);
    cleanup_close(&fd);
    free(peer);
}
