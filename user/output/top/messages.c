#include "output/top/messages.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"

#define LINE(messages, number) ((messages)->lines[(number) % ARRAY_SIZE((messages)->lines)])

void messages_hold(struct messages *messages)
{
    int ends[2];

    *messages = (struct messages){.source = -1};
    if (!isatty(STDERR_FILENO) || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return;
    messages->source = ends[0];
    messages->terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
}

void messages_collect(struct messages *messages)
{
    char bytes[1024];

    for (ssize_t size; (size = read(messages->source, bytes, sizeof(bytes))) > 0;) {
        for (ssize_t i = 0; i < size; i++) {
            char *line = LINE(messages, messages->count);

            if (bytes[i] == '\n') {
                line[messages->length] = '\0';
                messages->length = 0;
                messages->count++;
            } else if (messages->length < sizeof(messages->lines[0]) - 1) {
                line[messages->length++] = bytes[i];
            }
        }
    }
}

const char *messages_latest(const struct messages *messages)
{
    return messages->count ? LINE(messages, messages->count - 1) : nullptr;
}

void messages_release(struct messages *messages)
{
    if (messages->source < 0)
        return;
    messages_collect(messages);
    dup2(messages->terminal, STDERR_FILENO);
    close(messages->terminal);
    close(messages->source);
    messages->source = -1;

    size_t first = messages->count > MESSAGES_MAX ? messages->count - MESSAGES_MAX : 0;

    if (first)
        say("%zu earlier messages were not kept; add 2>FILE to see them all", first);
    for (size_t i = first; i < messages->count; i++)
        fprintf(stderr, "%s\n", LINE(messages, i));
}
