/* Posts one body at a time to the receiver, over a connection that is kept while it works. */
#pragma once

#include "output/export/otlp/config.h"

struct client;

struct reply {
    int status;           /* 0 if none came */
    const char *cause;    /* of that, with its remedy */
    uint64_t retry_after; /* 0 if it was not given */
    const uint8_t *body;
    size_t size;
};

/* Called from the loop, once for each post and within the timeout. It must not post again. */
typedef void client_replied(void *context, const struct reply *reply);

int client_open(struct event_base *loop, const struct otlp_config *config, client_replied *replied,
                void *context, struct client **client, struct error *error);
/* The data must last until the reply. */
void client_post(struct client *client, const void *data, size_t size);
void client_close(struct client *client);
