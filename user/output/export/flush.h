/* The last push, which is the only time that an exporter waits for its receiver. */
#pragma once

#include "base/clock.h"

#define FLUSH_LIMIT (3 * SECOND)

struct event_base;

/* Runs the loop until done(self). That moves every exporter on, so all share one FLUSH_LIMIT. */
void flush_until(struct event_base *loop, bool (*done)(const void *self), const void *self);
