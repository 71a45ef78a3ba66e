/* The page with a row per process. */
#include <sys/param.h>

#include "output/top/view.h"
#include "report/format.h"

/* Below this many columns, those that are `wide` give their room to the sparklines. */
#define WIDE_SCREEN 100
#define NAME_WIDTH_MIN 10
#define NAME_WIDTH_MAX 32

enum field {
    FIELD_PID,
    FIELD_RUNTIME,
    FIELD_NAME,
    FIELD_LONGEST,
    FIELD_WALL,
    FIELD_TRACK, /* a number and its sparkline */
};

static const struct column {
    const char *title;
    int width; /* as for screen_text() */
    enum field field;
    enum order order; /* ORDER_COUNT if it has none */
    bool wide;
} columns[] = {
    {"PID", -7, FIELD_PID, ORDER_PID, false},
    {"RUNTIME", 7, FIELD_RUNTIME, ORDER_COUNT, false},
    {"NAME", NAME_WIDTH_MIN, FIELD_NAME, ORDER_NAME, false},
    {"WALL%", -5, FIELD_WALL, ORDER_COUNT, true},
    {"MAX", -FORMAT_DURATION_WIDTH, FIELD_LONGEST, ORDER_COUNT, true},
    {"PAUSE", -FORMAT_DURATION_WIDTH, FIELD_TRACK, ORDER_PAUSE, false},
    {"COMPILES", -8, FIELD_TRACK, ORDER_COMPILES, false},
    {"EXITS", -FORMAT_COUNT_WIDTH, FIELD_TRACK, ORDER_EXITS, false},
};

struct layout {
    bool wide;
    int name;      /* columns beyond the least */
    int sparkline; /* columns, the space before it included */
};

static struct layout lay_out(void)
{
    struct layout layout = {.wide = screen_width() >= WIDE_SCREEN};
    int spare = screen_width() + 1;

    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        if (layout.wide || !columns[i].wide)
            spare -= abs(columns[i].width) + 1;
    }
    spare = MAX(spare, 0);
    layout.name = MIN(spare / 8, NAME_WIDTH_MAX - NAME_WIDTH_MIN);
    layout.sparkline = MIN((spare - layout.name) / TRACK_COUNT, HISTORY_MAX + 1);
    return layout;
}

static struct formatted number(const struct column *column, const struct row *row)
{
    enum track track = column->field == FIELD_TRACK ? (enum track)column->order : TRACK_PAUSE;
    const struct trend *trend = &row->trends[track];

    if (!row->intervals)
        return (struct formatted){""};
    if (!trend->available)
        return (struct formatted){FORMAT_ABSENT};
    if (column->field == FIELD_WALL)
        return format_percent(trend->history[0], row->duration, trend->estimated);
    if (column->field == FIELD_LONGEST)
        return format_duration(row->longest, trend->estimated);
    return (track == TRACK_PAUSE ? format_duration : format_count)(trend->history[0],
                                                                   trend->estimated);
}

static void draw_cell(int y, int x, int width, enum style style, const struct column *column,
                      const struct row *row)
{
    if (column->field == FIELD_PID)
        screen_text(y, x, width, style, "%d", row->pid);
    else if (column->field == FIELD_RUNTIME)
        screen_text(y, x, width, style, "%s", row->ended ? "ended" : row->runtime);
    else if (column->field == FIELD_NAME)
        screen_text(y, x, width, style, "%s", row->name);
    else
        screen_text(y, x, width, style, "%s", number(column, row).text);
}

/* Draws the titles if `row` is nullptr. */
static void draw_line(const struct view *view, const struct layout *layout, int y,
                      const struct row *row, bool selected)
{
    enum style style = !row ? STYLE_BAR : row->ended ? STYLE_DIM : STYLE_PLAIN;
    int x = 0;

    screen_text(y, 0, screen_width(), style, " ");
    for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns); column++) {
        int width = column->width + (column->field == FIELD_NAME ? layout->name : 0);
        bool sorted = column->order == view->order;
        /* The mark of the selection leaves out the sparklines, which it would turn upside down. */
        bool marked = selected && column->field <= FIELD_NAME;

        if (column->wide && !layout->wide)
            continue;
        if (marked)
            screen_text(y, x, abs(width) + (column->field != FIELD_NAME), STYLE_BAR, " ");
        if (row)
            draw_cell(y, x, width, marked ? STYLE_BAR : style, column, row);
        else
            screen_text(y, x, width, sorted ? STYLE_SORTED : style, "%s", column->title);
        x += abs(width) + 1;
        if (column->field != FIELD_TRACK)
            continue;
        if (row && row->trends[column->order].available)
            screen_sparkline(y, x, layout->sparkline - 1, STYLE_PAUSE + column->order,
                             row->trends[column->order].history, row->intervals);
        x += layout->sparkline;
    }
}

int list_length(void)
{
    return MAX(screen_height() - PAGE_MARGINS - 1, 1);
}

void list_draw(struct view *view)
{
    struct layout layout = lay_out();
    size_t length = list_length();
    size_t count = view->rows.count;

    view->scroll = MIN(view->scroll, MIN(view->cursor, count > length ? count - length : 0));
    if (view->cursor >= view->scroll + length)
        view->scroll = view->cursor + 1 - length;

    draw_line(view, &layout, PAGE_TOP, nullptr, false);
    for (size_t i = view->scroll; i < MIN(count, view->scroll + length); i++)
        draw_line(view, &layout, PAGE_TOP + 1 + (int)(i - view->scroll), view->rows.items[i],
                  i == view->cursor);
    if (!count)
        screen_text(PAGE_TOP + 2, 2, screen_width(), STYLE_DIM, "%s",
                    *view->filter ? "No process matches the filter."
                                  : "Waiting for a Ruby, Java, Python or Node process.");
}
