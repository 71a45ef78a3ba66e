/* The live table: a row for each process and interval, and one for their sum. */
#include <event2/event.h>

#include "output/text/columns.h"
#include "output/text/roster.h"
#include "output/wrap.h"

/* The time, and a PID of up to seven digits. */
#define LEAD_FORMAT "%-8s %7s"
#define LEAD_WIDTH 16

/* The processes of one runtime, as the lines above the header tell of them. */
struct title {
    struct roster roster;
    double cost; /* the highest share of a CPU that probes have taken from one of them */
    bool has_cost;
};

struct table {
    const struct options *options;
    struct page page;
    struct columns columns;
    struct page_size size;
    VECTOR(struct title) titles;
    struct event *greeting; /* prints the first header, once all that attach together have */
    bool has_runtime;       /* some process has had more to show than --usdt */
    bool stale;             /* the header no longer fits the rows */
    int lines;              /* since the last header began */
    const char *reasons[METRIC_MAX]; /* for the n/a in columns, once they have been met */
    bool explained[METRIC_MAX];
};

/* One line or, if the columns do not fit, several. */
struct row {
    struct table *table;
    int planned; /* where the last column should end */
    int written; /* where it did end */
};

static struct row row_begin(struct table *table, enum style style, const char *time,
                            const char *pid)
{
    page_print(&table->page, style, LEAD_FORMAT, time, pid);
    return (struct row){table, LEAD_WIDTH, LEAD_WIDTH};
}

static void row_end(struct row *row)
{
    fputc('\n', row->table->page.out);
    row->table->lines++;
}

/* Text that is too wide for its column takes room from the next ones. */
static void row_add(struct row *row, const struct column *column, enum style style,
                    const char *text)
{
    int needed = 0;
    int length = (int)strlen(text);

    for (int i = 0; i <= column->joined; i++)
        needed += 1 + column[i].width;
    if (row->planned + needed > row->table->size.columns) {
        row_end(row);
        *row = row_begin(row->table, STYLE_PLAIN, "", "");
    }
    row->planned += 1 + column->width;

    int width = row->planned - row->written > length ? row->planned - row->written : length + 1;

    page_print(&row->table->page, style, "%*s", width, text);
    row->written += width;
}

static void choose_columns(struct table *table)
{
    struct columns *columns = &table->columns;
    int width = LEAD_WIDTH;

    vector_free(&columns->list);
    if (table->has_runtime)
        columns_add_runtime(columns);
    columns_add_requested(columns, table->options);
    columns_add_cost(columns);
    vector_each(column, &columns->list)
        width += 1 + column->width;
    /* The title tells the cost as well, so it is not worth a second line. */
    if (width > table->size.columns)
        columns->list.count--;
}

static struct title *add_to_title(struct table *table, const struct subject *subject)
{
    struct title *title = roster_find(&table->titles, subject);

    roster_add(&title->roster, subject);
    return title;
}

static void retitle(struct table *table, const struct report *report)
{
    vector_free(&table->titles);
    report_each(process, report) {
        struct title *title = add_to_title(table, process->subject);
        const struct cell *cost = values_find(process->total, METRIC_PROBE_COST, nullptr);

        if (!cost || !process->total_duration)
            continue;

        double share = (double)cost->sum / (double)process->total_duration;

        title->cost = share > title->cost ? share : title->cost;
        title->has_cost = true;
    }
}

static void print_title(struct table *table, const struct title *title)
{
    struct sentence sentence;
    FILE *text = sentence_begin(&sentence);

    roster_print(&title->roster, text);
    if (title->has_cost)
        fprintf(text, "; probes take %s%.2f%% of a CPU", title->roster.count > 1 ? "up to " : "",
                100 * title->cost);
    sentence_end(&sentence, table->page.out, 0, 0);
    table->lines++;
}

/* Says why a column shows n/a, the first time only. */
static void explain_columns(struct table *table)
{
    const char *reasons[METRIC_MAX] = {};

    vector_each(column, &table->columns.list) {
        if (table->reasons[column->metric] && !table->explained[column->metric]) {
            reasons[column->metric] = table->reasons[column->metric];
            table->explained[column->metric] = true;
        }
    }
    page_unavailable(&table->page, 0, reasons);
}

static void print_header(struct table *table)
{
    table->lines = 0;
    table->stale = false;
    table->size = page_size(&table->page);
    choose_columns(table);
    vector_each(title, &table->titles)
        print_title(table, title);
    explain_columns(table);

    struct row row = row_begin(table, STYLE_HEADING, "TIME", "PID");

    vector_each(column, &table->columns.list)
        row_add(&row, column, STYLE_HEADING, column->heading);
    row_end(&row);
}

static void print_row(struct table *table, const char *time, const char *pid,
                      const struct report *part)
{
    struct row row = row_begin(table, part->count > 1 ? STYLE_HEADING : STYLE_PLAIN, time, pid);

    vector_each(column, &table->columns.list) {
        struct figure figure = {};

        report_each(process, part)
            figure_add(&figure, column, process);
        row_add(&row, column, figure_style(&figure, column), figure_text(&figure, column).text);
    }
    row_end(&row);
}

static void on_greeting(evutil_socket_t, short, void *self)
{
    struct table *table = self;

    print_header(table);
    fflush(table->page.out);
}

static int table_attach(void *self, const struct subject *subject, struct error *)
{
    struct table *table = self;

    if (!table->has_runtime && strcmp(subject->runtime, "native") != 0)
        table->has_runtime = table->stale = true;
    for (int metric = 0; metric < catalogue_size(); metric++)
        table->reasons[metric] = table->reasons[metric] ?: subject->unavailable[metric];
    if (!table->lines) {
        add_to_title(table, subject);
        evtimer_add(table->greeting, &(struct timeval){});
    }
    return 0;
}

static bool needs_header(const struct table *table, int rows)
{
    struct page_size size = page_size(&table->page);

    return !table->lines || table->stale || size.columns != table->size.columns ||
           table->lines + rows >= size.rows;
}

static int table_report(void *self, const struct report *report, struct error *)
{
    struct table *table = self;
    struct formatted time = format_clock(report->time, false);
    bool summed = report->count > 1;

    if (!report->count)
        return 0;
    evtimer_del(table->greeting);
    if (needs_header(table, (int)report->count + summed)) {
        retitle(table, report);
        print_header(table);
    }
    report_each(process, report) {
        char pid[16];

        snprintf(pid, sizeof(pid), "%d", process->subject->pid);
        print_row(table, time.text, pid, &(struct report){.processes = process, .count = 1});
    }
    if (summed)
        print_row(table, time.text, "all", report);
    return 0;
}

/* The slow log pushes the header up the screen too. */
static int table_stall(void *self, const struct stall *stall, struct error *)
{
    struct table *table = self;

    table->lines += table->lines && stall->duration >= table->options->slow;
    return 0;
}

/* The summary is about to come between the header and the rows. */
static int table_totals(void *self, const struct report *, struct error *)
{
    ((struct table *)self)->stale = true;
    return 0;
}

static int table_open(const struct output_context *context, void **self, struct error *)
{
    struct table *table = alloc_new(struct table);

    table->options = context->options;
    table->page = page_of(context);
    table->greeting = must(evtimer_new(context->loop, on_greeting, table));
    *self = table;
    return 0;
}

static int table_close(void *self, struct error *)
{
    struct table *table = self;

    event_free(table->greeting);
    vector_free(&table->titles);
    vector_free(&table->columns.list);
    free(table);
    return 0;
}

const struct output_ops table_output = {
    .wanted = page_wanted,
    .open = table_open,
    .attach = table_attach,
    .report = table_report,
    .stall = table_stall,
    .totals = table_totals,
    .close = table_close,
};
