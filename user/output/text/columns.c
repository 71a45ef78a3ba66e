#include "output/text/columns.h"

#include <string.h>

#include "report/amount.h"

/* The percentages of wall time from which a share draws the eye. */
#define SHARE_NOTICE 5
#define SHARE_ALARM 20

static void add(struct columns *columns, struct column column)
{
    int heading = (int)strlen(column.heading);

    if (column.width < heading)
        column.width = heading;
    *vector_push(&columns->list) = column;
}

#define COLUMN(text, least, what, ...) \
    ((struct column){.heading = text, .width = least, .shown = what, .metric = __VA_ARGS__})

void columns_add_runtime(struct columns *columns)
{
    add(columns, COLUMN("YOUNG", FORMAT_COUNT_WIDTH, SHOW_YOUNG, METRIC_GC_COLLECTIONS));
    add(columns, COLUMN("FULL", 0, SHOW_FULL, METRIC_GC_COLLECTIONS));
    add(columns, COLUMN("PAUSE", FORMAT_DURATION_WIDTH, SHOW_TIME, METRIC_GC_PAUSE));
    add(columns, COLUMN("MAX", FORMAT_DURATION_WIDTH, SHOW_MAX, METRIC_GC_PAUSE));
    add(columns, COLUMN("WALL%", 0, SHOW_SHARE, METRIC_GC_PAUSE));
    add(columns, COLUMN("COMPILES", 0, SHOW_VALUE, METRIC_JIT_COMPILATIONS));
    add(columns, COLUMN("JIT-TIME", 0, SHOW_TIME, METRIC_JIT_COMPILE_TIME));
    add(columns, COLUMN("INVAL", FORMAT_COUNT_WIDTH, SHOW_VALUE, METRIC_JIT_INVALIDATIONS));
    add(columns, COLUMN("EXITS", FORMAT_COUNT_WIDTH, SHOW_VALUE, METRIC_JIT_EXITS));
}

void columns_add_cost(struct columns *columns)
{
    add(columns, COLUMN("COST%", 0, SHOW_SHARE, METRIC_PROBE_COST));
}

static void add_usdt(struct columns *columns, const struct usdt_request *request)
{
    bool span = request->end.name;
    struct column count = COLUMN("", FORMAT_COUNT_WIDTH, span ? SHOW_COUNT : SHOW_VALUE,
                                 request->metric, .joined = span ? 2 : 0);

    snprintf(count.heading, sizeof(count.heading), "%.15s:%.31s", request->begin.provider,
             request->begin.name);
    add(columns, count);
    if (span) {
        add(columns, COLUMN("SUM", FORMAT_DURATION_WIDTH, SHOW_TIME, request->metric));
        add(columns, COLUMN("MAX", FORMAT_DURATION_WIDTH, SHOW_MAX, request->metric));
    }
}

void columns_add_requested(struct columns *columns, const struct options *options)
{
    static const char *const shares[][2] = {
        {"JIT%", "jit"},       {"INTERP%", "interpreter"}, {"GC%", "gc"},
        {"NATIVE%", "native"}, {"KERNEL%", "kernel"},
    };

    for (size_t i = 0; options->cpu_share && i < ARRAY_SIZE(shares); i++) {
        struct column column =
            COLUMN("", FORMAT_COUNT_WIDTH, SHOW_RATIO, METRIC_CPU_SHARE, .label = shares[i][1],
                   .joined = (int)(ARRAY_SIZE(shares) - 1 - i));

        snprintf(column.heading, sizeof(column.heading), "%s", shares[i][0]);
        add(columns, column);
    }
    vector_each(request, &options->usdt)
        add_usdt(columns, request);
}

static bool has_label(const struct series *series, const char *label)
{
    return series->label && !strcmp(series->label, label);
}

static void add_series(struct figure *figure, const struct column *column,
                       const struct series *series)
{
    const struct cell *cell = &series->cell;

    switch (column->shown) {
    case SHOW_YOUNG:
        amount_add(&figure->amount, has_label(series, "young") ? cell->sum : 0);
        break;
    case SHOW_FULL:
        amount_add(&figure->amount, has_label(series, "full") ? cell->sum : 0);
        amount_add(&figure->beside, has_label(series, "concurrent") ? cell->sum : 0);
        break;
    case SHOW_RATIO:
        if (has_label(series, column->label)) {
            amount_add(&figure->amount, cell->sum);
            amount_add(&figure->beside, cell->count);
        }
        break;
    case SHOW_COUNT:
        amount_add(&figure->amount, cell->count);
        break;
    case SHOW_MAX:
        figure->amount = cell->max > figure->amount ? cell->max : figure->amount;
        break;
    default:
        amount_add(&figure->amount, cell->sum);
    }
    figure->available = true;
    figure->estimated |= cell->estimated;
}

void figure_add(struct figure *figure, const struct column *column,
                const struct process_report *process)
{
    const struct series *series = values_first(process->delta, column->metric);

    if (series && column->shown == SHOW_SHARE)
        amount_add(&figure->beside, process->duration);
    for (; series; series = values_next(process->delta, series))
        add_series(figure, column, series);
}

/* "2" full collections, "1c" concurrent ones, or "2+1c". */
static struct formatted full_text(const struct figure *figure)
{
    struct formatted full = format_count(figure->amount, figure->estimated);
    struct formatted both;

    if (!figure->beside)
        return full;
    snprintf(both.text, sizeof(both.text), "%.8s%s%.8sc", figure->amount ? full.text : "",
             figure->amount ? "+" : "",
             format_count(figure->beside, figure->estimated && !figure->amount).text);
    return both;
}

struct formatted figure_text(const struct figure *figure, const struct column *column)
{
    if (!figure->available)
        return (struct formatted){FORMAT_ABSENT};
    switch (column->shown) {
    case SHOW_FULL:
        return full_text(figure);
    case SHOW_TIME:
    case SHOW_MAX:
        return format_duration(figure->amount, figure->estimated);
    case SHOW_SHARE:
    case SHOW_RATIO:
        if (!figure->beside)
            return (struct formatted){"-"};
        return format_percent(figure->amount, figure->beside, figure->estimated);
    default:
        return format_count(figure->amount, figure->estimated);
    }
}

enum style figure_style(const struct figure *figure, const struct column *column)
{
    double percent = 100 * (double)figure->amount / ((double)figure->beside + 1);

    if (!figure->amount && !(column->shown == SHOW_FULL && figure->beside))
        return STYLE_FAINT;
    if (column->shown == SHOW_MAX)
        return style_of_stall(figure->amount);
    if (column->shown == SHOW_SHARE && percent >= SHARE_NOTICE)
        return percent >= SHARE_ALARM ? STYLE_ALARM : STYLE_NOTICE;
    return STYLE_PLAIN;
}
