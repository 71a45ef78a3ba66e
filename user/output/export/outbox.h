/*
 * What waits to be pushed, packed into parcels: datagrams or request bodies. An exporter fills it
 * only when it is empty, so while a receiver is away the deltas merge in the books instead.
 */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct parcel {
    char *data;
    size_t size;
};

/* Set `limit`, and `receiver` with the option's name, and zero the rest. */
struct outbox {
    size_t limit; /* of a parcel's size, unless one record is larger */
    const char *receiver;
    VECTOR(struct parcel) parcels;
    size_t next;
    bool troubled; /* the user has been told of a failure, and not yet of its end */
    uint64_t told;
};

/* Room for one record, which the caller must fill. A record is never split. */
void *outbox_add(struct outbox *outbox, size_t size);
/* nullptr if it is empty. */
struct parcel *outbox_first(const struct outbox *outbox);
void outbox_pop(struct outbox *outbox);
void outbox_free(struct outbox *outbox);

/* Tell the user when delivery fails and when it works again, but at most once a minute. */
void outbox_failed(struct outbox *outbox, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void outbox_delivered(struct outbox *outbox);
