/*
 * A stdio stream whose reader cannot hold up the loop. What the reader is not ready for waits in
 * memory; only past STREAM_BACKLOG_MAX does a write wait for it. Nothing is ever dropped.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

#define STREAM_BACKLOG_MAX (4 << 20)

struct event_base;
struct stream;

/* Writes to a new file, or to standard output if `path` is nullptr. Returns nullptr on failure. */
struct stream *stream_open(const char *path, struct event_base *loop, struct error *error);
/* Writes to it need no check: the next flush tells. */
FILE *stream_file(const struct stream *stream);
int stream_fd(const struct stream *stream);
/* Returns a failure to write once. Later text is thrown away. */
int stream_flush(struct stream *stream, struct error *error);
/* Waits until the reader has taken everything. */
int stream_close(struct stream *stream, struct error *error);

/* Turns the errno of a failed write into an error. */
int stream_failure(struct error *error, int code, const char *path);
