/* The page about one process. Its figures run from the attach. */
#include <sys/param.h>

#include "output/top/view.h"
#include "report/format.h"

#define CHARTS_TOP (PAGE_TOP + 3)
#define EVENTS_TOP (CHARTS_TOP + BAND_COUNT + 2)
#define BAND_WIDTH (FORMAT_DURATION_WIDTH + 2)

/* Returns whether there is something to chart. If not, it says why. */
static bool draw_heading(int x, int width, const char *title, const struct row *row,
                         enum track track)
{
    const struct trend *trend = &row->trends[track];

    screen_text(CHARTS_TOP, x, width, STYLE_BAR, "%s", title);
    if (!row->intervals || trend->total)
        return row->intervals;
    if (trend->available)
        screen_text(CHARTS_TOP + 1, x, width, STYLE_DIM, "none");
    else
        screen_text(CHARTS_TOP + 1, x, width, STYLE_DIM, FORMAT_ABSENT ": %s",
                    trend->reason ?: "does not apply to this runtime");
    return false;
}

static void draw_histogram(const struct row *row, int width)
{
    int bar_x = BAND_WIDTH + FORMAT_COUNT_WIDTH + 2;
    bool estimated = row->trends[TRACK_PAUSE].total_estimated;
    uint64_t most = 0;

    if (!draw_heading(0, width, "GC PAUSES", row, TRACK_PAUSE))
        return;
    for (int band = 0; band < BAND_COUNT; band++)
        most = MAX(most, row->pauses.bands[band]);
    for (int band = 0; band < BAND_COUNT; band++) {
        bool last = band == BAND_COUNT - 1;
        uint64_t count = row->pauses.bands[band];
        enum style style = count ? STYLE_PLAIN : STYLE_DIM;
        int y = CHARTS_TOP + 1 + band;

        screen_text(y, 0, -BAND_WIDTH, style, "%s %6s",
                    last ? ">" : "<=", format_duration(band_edge(band - last), false).text);
        screen_text(y, BAND_WIDTH + 1, -FORMAT_COUNT_WIDTH, style, "%s",
                    format_count(count, estimated && count).text);
        screen_bar(y, bar_x, width - bar_x, STYLE_PAUSE, count, most);
    }
}

static void draw_leaders(int y, int x, int width, const struct leaders *leaders, size_t most)
{
    for (size_t i = 0; i < MIN(leaders->count, most); i++, y++) {
        const struct leader *leader = &leaders->items[i];

        screen_text(y, x, -FORMAT_COUNT_WIDTH, STYLE_EXITS, "%s",
                    format_count(leader->value, leader->estimated).text);
        screen_text(y, x + FORMAT_COUNT_WIDTH + 1, MAX(width - FORMAT_COUNT_WIDTH - 1, 0),
                    STYLE_PLAIN, "%s", leader->name);
    }
}

static void draw_exits(const struct row *row, int x, int width)
{
    int reasons = MIN((int)row->reasons.count, row->methods.count ? BAND_COUNT / 2 : BAND_COUNT);
    int y = CHARTS_TOP + 1;

    if (!draw_heading(x, width, "TOP EXITS", row, TRACK_EXITS))
        return;
    draw_leaders(y, x, width, &row->reasons, reasons);
    if (!row->methods.count)
        return;
    screen_text(y + reasons, x, width, STYLE_BOLD, "in methods");
    draw_leaders(y + reasons + 1, x, width, &row->methods, BAND_COUNT - reasons - 1);
}

static void draw_events(const struct row *row, uint64_t threshold)
{
    int width = screen_width();

    if (threshold)
        screen_text(EVENTS_TOP, 0, width, STYLE_BAR, "LATEST EVENTS OF %s OR MORE",
                    format_duration(threshold, false).text);
    else
        screen_text(EVENTS_TOP, 0, width, STYLE_BAR, "LATEST EVENTS");
    if (!row->event_count)
        screen_text(EVENTS_TOP + 1, 0, width, STYLE_DIM, "none");
    for (size_t i = 0; i < row->event_count; i++) {
        const struct stall *event = &row->events[i];

        screen_text(EVENTS_TOP + 1 + (int)i, 0, width, STYLE_PLAIN, "%s %*s  %-15s %s",
                    format_clock(event->time, true).text, FORMAT_DURATION_WIDTH,
                    format_duration(event->duration, false).text,
                    catalogue_get(event->metric)->name, event->detail);
    }
}

static struct formatted total_count(const struct trend *trend)
{
    if (!trend->available)
        return (struct formatted){FORMAT_ABSENT};
    return format_exact(trend->total, trend->total_estimated);
}

static void draw_totals(const struct row *row)
{
    const struct trend *pause = &row->trends[TRACK_PAUSE];
    bool estimated = pause->total_estimated;
    int width = screen_width();

    screen_text(PAGE_TOP + 1, 0, width, STYLE_PLAIN, "in %s: compiles %s, exits %s",
                format_duration(row->total_duration, false).text,
                total_count(&row->trends[TRACK_COMPILES]).text,
                total_count(&row->trends[TRACK_EXITS]).text);
    if (!row->pauses.count)
        return;
    screen_text(PAGE_TOP + 2, 0, width, STYLE_PLAIN,
                "pauses %s, sum %s (%s%%), p50 %s, p99 %s, max %s",
                format_exact(row->pauses.count, estimated).text,
                format_duration(pause->total, estimated).text,
                format_percent(pause->total, row->total_duration, estimated).text,
                format_duration(row->pauses.p50, estimated).text,
                format_duration(row->pauses.p99, estimated).text,
                format_duration(row->pauses.max, estimated).text);
}

void detail_draw(const struct row *row, uint64_t stall_threshold)
{
    int width = screen_width();
    int half = width / 2;

    screen_text(PAGE_TOP, 0, width, STYLE_BOLD, "%s%s%s, pid %d, %s%s", row->runtime,
                *row->build ? " " : "", row->build, row->pid, row->name,
                row->ended ? " (ended)" : "");
    if (row->intervals)
        draw_totals(row);
    draw_histogram(row, MAX(half - 1, 0));
    draw_exits(row, half, width - half);
    draw_events(row, stall_threshold);
}
