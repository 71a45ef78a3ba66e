#include "output/stream.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

struct stream {
    const char *path;
    int fd;
    bool regular; /* a file on disk, which has no reader to wait for */
    FILE *file;
    struct evbuffer *backlog;
    struct event *writable;
    int failure; /* the errno of the first write that failed */
    bool told;
    char buffer[1 << 16];
};

int stream_failure(struct error *error, int code, const char *path)
{
    const char *name = path ?: "standard output";
    bool full = code == ENOSPC || code == EDQUOT;

    if (code == EPIPE)
        return fail(error, code, "%s was closed by its reader; use -c to stop after N reports",
                    name);
    /* -EINVAL would mean wrong usage. */
    return fail(error, code == EINVAL ? EIO : code, "cannot write to %s: %s; %swrite elsewhere",
                name, strerror(code), full ? "free some space or " : "");
}

/*
 * The descriptor may be shared, so it cannot be made non-blocking; but a pipe that polls writable
 * takes PIPE_BUF bytes at once. Ending on a line keeps another writer's text out of ours.
 */
static ssize_t piece_length(struct stream *stream)
{
    if (stream->regular || evbuffer_get_length(stream->backlog) <= PIPE_BUF)
        return -1;

    const char *text = must(evbuffer_pullup(stream->backlog, PIPE_BUF));
    const char *newline = memrchr(text, '\n', PIPE_BUF);

    return newline ? newline + 1 - text : PIPE_BUF;
}

/* Writes what the reader is ready for, and waits for it while more than `limit` is left. */
static void send_backlog(struct stream *stream, size_t limit)
{
    size_t left;

    while (!stream->failure && (left = evbuffer_get_length(stream->backlog))) {
        int ready = poll(&(struct pollfd){stream->fd, POLLOUT, 0}, 1, left > limit ? -1 : 0);

        if (!ready) {
            event_add(stream->writable, nullptr);
            return;
        }
        if (ready > 0 &&
            evbuffer_write_atmost(stream->backlog, stream->fd, piece_length(stream)) >= 0)
            continue;
        if (errno != EINTR && errno != EAGAIN)
            stream->failure = errno;
    }
}

static void on_writable(evutil_socket_t, short, void *stream)
{
    send_backlog(stream, STREAM_BACKLOG_MAX);
}

static ssize_t on_text(void *cookie, const char *text, size_t length)
{
    struct stream *stream = cookie;

    if (!stream->failure && evbuffer_add(stream->backlog, text, length) < 0)
        stream->failure = ENOMEM;
    send_backlog(stream, STREAM_BACKLOG_MAX);
    return (ssize_t)length;
}

struct stream *stream_open(const char *path, struct event_base *loop, struct error *error)
{
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666)
                  : STDOUT_FILENO;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0) {
        stream_failure(error, errno, path);
        return nullptr;
    }

    struct stream *stream = alloc_new(struct stream);

    stream->path = path;
    stream->fd = fd;
    stream->regular = S_ISREG(status.st_mode);
    stream->file = must(fopencookie(stream, "w", (cookie_io_functions_t){.write = on_text}));
    stream->backlog = must(evbuffer_new());
    stream->writable = must(event_new(loop, fd, EV_WRITE, on_writable, stream));
    setvbuf(stream->file, stream->buffer, _IOFBF, sizeof(stream->buffer));
    return stream;
}

FILE *stream_file(const struct stream *stream)
{
    return stream->file;
}

int stream_fd(const struct stream *stream)
{
    return stream->fd;
}

static int tell(struct stream *stream, struct error *error)
{
    if (!stream->failure || stream->told)
        return 0;
    stream->told = true;
    return stream_failure(error, stream->failure, stream->path);
}

int stream_flush(struct stream *stream, struct error *error)
{
    fflush(stream->file);
    return tell(stream, error);
}

int stream_close(struct stream *stream, struct error *error)
{
    fclose(stream->file);
    send_backlog(stream, 0);
    event_free(stream->writable);
    evbuffer_free(stream->backlog);
    if (stream->path && close(stream->fd) < 0 && !stream->failure)
        stream->failure = errno;

    int result = tell(stream, error);

    free(stream);
    return result;
}
