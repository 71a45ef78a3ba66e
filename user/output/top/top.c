/* `jitstat top`: the output that fills the terminal, and the events that drive it. */
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/output.h"
#include "output/top/messages.h"
#include "output/top/view.h"
#include "report/format.h"

/* Changes that come this close together are drawn as one frame. */
#define FRAME_DELAY (20 * MILLISECOND)

enum {
    EVENT_FRAME,
    EVENT_KEY,
    EVENT_RESIZE,
    EVENT_MESSAGE,
    EVENT_COUNT,
};

struct top {
    const struct options *options;
    struct event_base *loop;
    struct event *events[EVENT_COUNT];
    struct board live;
    struct board frozen; /* shown while paused, as the live one counts on */
    struct view view;
    struct messages messages;
    size_t messages_seen;
};

static const struct board *shown(const struct top *top)
{
    return top->view.paused ? &top->frozen : &top->live;
}

static void draw_title(const struct top *top)
{
    static const char *const orders[] = {"pause", "compiles", "exits", "pid", "name"};
    const struct view *view = &top->view;
    const struct board *board = shown(top);
    size_t count = board->rows.count;
    char matching[sizeof(view->filter) + 48] = "";

    if (*view->filter)
        snprintf(matching, sizeof(matching), ", %zu with \"%s\"", view->rows.count, view->filter);
    screen_text(0, 0, screen_width(), STYLE_PLAIN, "jitstat %s  every %s  %zu process%s%s, by %s%s",
                format_clock(board->time ?: clock_wall(clock_now()), false).text,
                format_duration(top->options->interval, false).text, count, count == 1 ? "" : "es",
                matching, orders[view->order], view->reversed ? ", reversed" : "");
    if (view->paused)
        screen_text(0, screen_width() - 8, 8, STYLE_BAR, " PAUSED");
}

static void draw_last_line(const struct top *top)
{
    const struct view *view = &top->view;
    int y = screen_height() - 1;
    int width = screen_width();

    if (view->typing)
        screen_text(y, 0, width, STYLE_BOLD, "filter: %s_", view->filter);
    else if (top->messages.count > top->messages_seen)
        screen_text(y, 0, width, STYLE_BOLD, "%s", messages_latest(&top->messages));
    else
        screen_text(y, 0, width, STYLE_DIM, "%s  p %s  q quit",
                    view->detail ? "Esc back  Up/Down other process"
                                 : "Enter details  s sort  r reverse  / filter",
                    view->paused ? "resume" : "pause");
}

static void on_frame(evutil_socket_t, short, void *self)
{
    struct top *top = self;
    struct view *view = &top->view;

    view_arrange(view, shown(top));
    screen_begin();
    if (view->detail)
        detail_draw(view->rows.items[view->cursor], top->options->stall_threshold);
    else
        list_draw(view);
    draw_title(top);
    draw_last_line(top);
    screen_end();
}

static void redraw(struct top *top)
{
    struct timeval delay = clock_timeval(FRAME_DELAY);

    if (top->events[EVENT_FRAME] && !evtimer_pending(top->events[EVENT_FRAME], nullptr))
        evtimer_add(top->events[EVENT_FRAME], &delay);
}

static void on_key(evutil_socket_t fd, short, void *self)
{
    struct top *top = self;
    struct pollfd terminal = {.fd = fd};
    bool stay = poll(&terminal, 1, 0) <= 0; /* it has not hung up */

    for (int key; stay && (key = screen_key()) != PRESS_NONE;) {
        bool was_paused = top->view.paused;

        view_arrange(&top->view, shown(top));
        stay = view_press(&top->view, key, list_length());
        if (top->view.paused && !was_paused)
            board_copy(&top->frozen, &top->live);
        if (key != PRESS_OTHER)
            top->messages_seen = top->messages.count;
    }
    if (!stay)
        event_base_loopbreak(top->loop);
    redraw(top);
}

static void on_resize(evutil_socket_t, short, void *self)
{
    screen_resize();
    redraw(self);
}

static void on_message(evutil_socket_t, short, void *self)
{
    struct top *top = self;

    messages_collect(&top->messages);
    redraw(top);
}

static void listen_to(struct top *top, int slot, int source, int what, event_callback_fn callback)
{
    top->events[slot] =
        must(event_new(top->loop, source, (short)(what | EV_PERSIST), callback, top));
    event_add(top->events[slot], nullptr);
}

static void leave_screen(struct top *top)
{
    for (int slot = 0; slot < EVENT_COUNT; slot++) {
        if (top->events[slot])
            event_free(top->events[slot]);
        top->events[slot] = nullptr;
    }
    screen_close();
    messages_release(&top->messages);
}

static bool top_wanted(const struct options *options)
{
    return options->command == COMMAND_TOP;
}

static int top_open(const struct output_context *context, void **self, struct error *error)
{
    int result = screen_open(error);

    if (result < 0)
        return result;

    struct top *top = alloc_new(struct top);

    top->options = context->options;
    top->loop = context->loop;
    top->events[EVENT_FRAME] = must(evtimer_new(top->loop, on_frame, top));
    listen_to(top, EVENT_KEY, STDIN_FILENO, EV_READ, on_key);
    listen_to(top, EVENT_RESIZE, SIGWINCH, EV_SIGNAL, on_resize);
    messages_hold(&top->messages);
    if (top->messages.source >= 0)
        listen_to(top, EVENT_MESSAGE, top->messages.source, EV_READ, on_message);
    redraw(top);
    *self = top;
    return 0;
}

static int top_attach(void *self, const struct subject *subject, struct error *)
{
    struct top *top = self;

    board_attach(&top->live, subject);
    redraw(top);
    return 0;
}

static int top_report(void *self, const struct report *report, struct error *)
{
    struct top *top = self;

    board_report(&top->live, report, top->view.detail ? &top->view.selected : nullptr);
    /* What other outputs print at the end belongs on the terminal's own screen. */
    if (report->last)
        leave_screen(top);
    redraw(top);
    return 0;
}

static int top_stall(void *self, const struct stall *stall, struct error *)
{
    struct top *top = self;

    board_stall(&top->live, stall);
    if (top->view.detail)
        redraw(top);
    return 0;
}

static int top_close(void *self, struct error *)
{
    struct top *top = self;

    leave_screen(top);
    view_free(&top->view);
    board_free(&top->live);
    board_free(&top->frozen);
    free(top);
    return 0;
}

const struct output_ops top_output = {
    .wanted = top_wanted,
    .open = top_open,
    .attach = top_attach,
    .report = top_report,
    .stall = top_stall,
    .close = top_close,
};
