#include "output/export/statsd/sender.h"

#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

/* A pause after each burst lets a UDP receiver empty its buffer. */
#define BURST 16
#define BURST_PAUSE (2 * MILLISECOND)
/* How long a refusal may take to come back. */
#define REFUSAL_TIME (100 * MILLISECOND)

struct sender {
    const struct destination *destination;
    struct outbox *outbox;
    sender_refill *refill;
    void *context;
    struct peer *peer; /* nullptr for a Unix socket */
    struct event *resume;
    int fd;
    bool busy;
    bool finding;
    bool refused; /* so an empty line goes first, to see if it still is */
};

static void pump(evutil_socket_t fd, short events, void *context);

/* Goes on after a delay, or with none when the socket has room. */
static void wait_for(struct sender *sender, uint64_t delay)
{
    struct timeval timeout = clock_timeval(delay);

    event_del(sender->resume);
    event_assign(sender->resume, event_get_base(sender->resume), delay ? -1 : sender->fd,
                 delay ? 0 : EV_WRITE, pump, sender);
    event_add(sender->resume, delay ? &timeout : nullptr);
}

static void disconnect(struct sender *sender)
{
    event_del(sender->resume);
    if (sender->fd >= 0)
        close(sender->fd);
    sender->fd = -1;
}

static void find(struct sender *sender)
{
    sender->finding = true;
    peer_find(sender->peer);
}

static void give_up(struct sender *sender, const char *cause)
{
    disconnect(sender);
    if (sender->finding)
        return;
    if (sender->peer && peer_reject(sender->peer)) {
        find(sender);
        return;
    }
    sender->busy = false;
    outbox_failed(
        sender->outbox,
        "cannot send to %s, so reports are being kept: %s; check that a receiver is there",
        sender->destination->name, cause);
}

static void refuse(struct sender *sender, int code)
{
    sender->refused = sender->peer;
    give_up(sender, strerror(code));
}

/* UDP learns of a refusal after the send: at once on this host, and otherwise a little later. */
static int pending_error(const struct sender *sender)
{
    socklen_t size = sizeof(int);
    int code = 0;

    if (sender->peer)
        getsockopt(sender->fd, SOL_SOCKET, SO_ERROR, &code, &size);
    return code;
}

static int send_one(const struct sender *sender, const char *data, size_t size)
{
    return send(sender->fd, data, size, MSG_NOSIGNAL) < 0 ? errno : pending_error(sender);
}

static void pump(evutil_socket_t, short, void *context)
{
    struct sender *sender = context;
    int code = 0;

    for (int sent = 0; !code && sent < BURST; sent++) {
        if (!outbox_first(sender->outbox))
            sender->refill(sender->context);

        const struct parcel *parcel = outbox_first(sender->outbox);

        if (!parcel) {
            sender->busy = false;
            return;
        }
        code = send_one(sender, parcel->data, parcel->size);
        if (!code) {
            outbox_pop(sender->outbox);
            outbox_delivered(sender->outbox);
            sender->refused = false;
        }
    }
    if (!code || code == EAGAIN)
        wait_for(sender, code ? 0 : BURST_PAUSE);
    else
        refuse(sender, code);
}

static void connect_to(struct sender *sender, const struct address *address)
{
    int code = 0;

    disconnect(sender);
    sender->busy = true;
    sender->fd = socket(address->storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (sender->fd < 0 ||
        connect(sender->fd, (const struct sockaddr *)&address->storage, address->size))
        code = errno;
    else if (sender->refused)
        code = send_one(sender, "\n", 1);
    if (code)
        refuse(sender, code);
    else
        wait_for(sender, sender->refused ? REFUSAL_TIME : 0);
}

static void on_found(void *context, const struct address *address, const char *cause)
{
    struct sender *sender = context;

    sender->finding = false;
    if (address)
        connect_to(sender, address);
    else
        give_up(sender, cause);
}

struct sender *sender_new(struct event_base *loop, const struct destination *destination,
                          struct outbox *outbox, sender_refill *refill, void *context)
{
    struct sender *sender = alloc_new(struct sender);

    *sender = (struct sender){
        .destination = destination,
        .outbox = outbox,
        .refill = refill,
        .context = context,
        .resume = must(evtimer_new(loop, pump, sender)),
        .fd = -1,
    };
    if (!destination->local.size)
        sender->peer = peer_new(loop, &destination->endpoint, on_found, sender);
    return sender;
}

void sender_wake(struct sender *sender)
{
    if (sender->busy)
        return;
    sender->busy = true;
    /* A name that is due to be looked up again keeps its old address meanwhile. */
    if (sender->peer && (sender->fd < 0 || peer_is_stale(sender->peer)))
        find(sender);
    if (sender->fd >= 0)
        wait_for(sender, 0);
    else if (!sender->peer)
        connect_to(sender, &sender->destination->local);
}

bool sender_is_idle(const struct sender *sender)
{
    return !sender->busy;
}

void sender_free(struct sender *sender)
{
    disconnect(sender);
    event_free(sender->resume);
    peer_free(sender->peer);
    free(sender);
}
