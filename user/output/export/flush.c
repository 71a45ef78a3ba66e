#include "output/export/flush.h"

#include <event2/event.h>

#include "base/alloc.h"

static void on_limit(evutil_socket_t, short, void *late)
{
    *(bool *)late = true;
}

void flush_until(struct event_base *loop, bool (*done)(const void *self), const void *self)
{
    static uint64_t deadline;
    uint64_t now = clock_now();

    deadline = deadline ?: now + FLUSH_LIMIT;

    bool late = false;
    struct event *timer = must(evtimer_new(loop, on_limit, &late));
    struct timeval limit = clock_timeval(deadline > now ? deadline - now : 0);

    evtimer_add(timer, &limit);
    while (!late && !done(self) && !event_base_loop(loop, EVLOOP_ONCE))
        continue;
    event_free(timer);
}
