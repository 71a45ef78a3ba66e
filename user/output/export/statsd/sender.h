/* Sends an outbox as datagrams, keeping those that it knows did not arrive. */
#pragma once

#include "output/export/outbox.h"
#include "output/export/peer.h"

struct destination {
    char name[280];           /* for messages */
    struct endpoint endpoint; /* for UDP */
    struct address local;     /* a Unix socket, if its size is not 0 */
};

struct sender;

/* Called when the outbox is empty and the receiver seems to be there. It may fill the outbox. */
typedef void sender_refill(void *context);

struct sender *sender_new(struct event_base *loop, const struct destination *destination,
                          struct outbox *outbox, sender_refill *refill, void *context);
/* There is something to send. After a failure, nothing is tried again until this is called. */
void sender_wake(struct sender *sender);
/* Whether it has sent everything, or has failed. */
bool sender_is_idle(const struct sender *sender);
void sender_free(struct sender *sender);
