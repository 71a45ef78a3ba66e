/* The lines of StatsD, in its plain dialect or in Datadog's. */
#pragma once

#include "output/export/books.h"
#include "output/export/outbox.h"

/* The most that --statsd sends of a timer's values in one push. More are sampled evenly. */
#define LINES_SAMPLES_MAX 256
#define LINES_TAGS_MAX 512

/* Set the first three. */
struct lines {
    struct outbox *outbox;
    bool tagged;                         /* Datadog's dialect */
    char given_tags[LINES_TAGS_MAX + 1]; /* for every line, each after a comma */

    /* Of the current source. The sizes keep the longest line within a UDP datagram. */
    char prefix[176];
    char tags[304];
    char origin[72];
};

/* Adds "key:value", or a tag that is already whole if `key` is nullptr. False if there is no room.
 */
bool lines_give_tag(struct lines *lines, const char *key, const char *value);

/* The lines that follow belong to this source. */
void lines_begin(struct lines *lines, const struct books *books, const struct source *source);
/* Every series of an account of deltas. */
void lines_write(struct lines *lines, const struct values *values);
/* A gauge with a name of another's choosing, and one more tag. */
void lines_gauge(struct lines *lines, const char *name, double value, const char *key,
                 const char *tag);
