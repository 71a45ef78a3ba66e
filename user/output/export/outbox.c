#include "output/export/outbox.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"

#define QUIET_TIME (60 * SECOND)

void *outbox_add(struct outbox *outbox, size_t size)
{
    size_t count = outbox->parcels.count;
    struct parcel *last = count ? &outbox->parcels.items[count - 1] : nullptr;

    if (!last || last->size + size > outbox->limit)
        last = vector_push(&outbox->parcels);
    last->data = must(realloc(last->data, last->size + size));
    last->size += size;
    return last->data + last->size - size;
}

struct parcel *outbox_first(const struct outbox *outbox)
{
    return outbox->parcels.count ? &outbox->parcels.items[outbox->next] : nullptr;
}

void outbox_pop(struct outbox *outbox)
{
    free(outbox->parcels.items[outbox->next++].data);
    if (outbox->next == outbox->parcels.count)
        outbox->next = outbox->parcels.count = 0;
}

void outbox_free(struct outbox *outbox)
{
    while (outbox_first(outbox))
        outbox_pop(outbox);
    vector_free(&outbox->parcels);
}

void outbox_failed(struct outbox *outbox, const char *format, ...)
{
    char text[512];
    va_list args;

    if (outbox->troubled || (outbox->told && clock_now() - outbox->told < QUIET_TIME))
        return;
    outbox->troubled = true;
    outbox->told = clock_now();
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    say("%s: %s", outbox->receiver, text);
}

void outbox_delivered(struct outbox *outbox)
{
    if (outbox->troubled)
        say("%s: the receiver is taking reports again", outbox->receiver);
    outbox->troubled = false;
}
