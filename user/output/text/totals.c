#include "output/text/totals.h"

#include <inttypes.h>
#include <string.h>

#include "bucket.h"
#include "report/amount.h"
#include "report/format.h"

#define NAME_WIDTH 28
#define TOTAL_WIDTH 44
#define LABELS_SHOWN 8
#define EXITS_SHOWN 20
#define HISTOGRAM_ROWS 12
#define BAR_WIDTH 40

/* The series of one metric that counted anything, the largest first. */
struct ranked {
    VECTOR(struct series) series; /* shallow copies */
};

static int by_falling_sum(const void *left, const void *right)
{
    const struct series *a = left;
    const struct series *b = right;

    if (a->cell.sum != b->cell.sum)
        return a->cell.sum < b->cell.sum ? 1 : -1;
    return strcmp(a->label ?: "", b->label ?: "");
}

static struct ranked rank_series(const struct values *values, int metric, bool unlabelled_too)
{
    struct ranked ranked = {};

    values_each_of(series, values, metric) {
        if ((series->label || unlabelled_too) && (series->cell.sum || series->cell.count))
            *vector_push(&ranked.series) = *series;
    }
    if (ranked.series.items)
        qsort(ranked.series.items, ranked.series.count, sizeof(struct series), by_falling_sum);
    return ranked;
}

void section_print(const struct page *page, const char *heading)
{
    fputc('\n', page->out);
    page_print(page, STYLE_HEADING, "%s", heading);
    fputc('\n', page->out);
}

/* Returns the columns taken. A label that is only a number, such as a tier, says what it is. */
static int print_name(FILE *out, int metric, const char *label)
{
    const struct metric *declared = catalogue_get(metric);

    if (!label)
        return fprintf(out, "  %s", declared->name);
    if (label[strspn(label, "0123456789")] || !declared->label)
        return fprintf(out, "    %s", label);
    return fprintf(out, "    %s %s", declared->label, label);
}

static void print_total(FILE *out, int metric, const char *label, const struct cell *cell)
{
    int column = print_name(out, metric, label);

    fprintf(out, " %*s\n", column < TOTAL_WIDTH ? TOTAL_WIDTH - column - 1 : 0,
            format_cell(metric, cell).text);
}

static void print_timer(FILE *out, int metric, const char *label, const struct cell *cell)
{
    int column = print_name(out, metric, label);

    if (column > NAME_WIDTH) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s %6s", NAME_WIDTH - column, "",
            format_count(cell->count, cell->estimated).text);
    if (cell->count) {
        const uint64_t amounts[] = {cell->sum / cell->count, cell_quantile(cell, 0.5),
                                    cell_quantile(cell, 0.99), cell->max};
        bool adds_up = catalogue_get(metric)->unit == UNIT_SECONDS;

        fprintf(out, " %8s", adds_up ? format_cell(metric, cell).text : "");
        for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
            fprintf(out, " %8s", format_amount(metric, amounts[i], cell->estimated).text);
    }
    fputc('\n', out);
}

/* Prints the timers or else all other metrics, each followed by its largest labels. */
static void print_metrics(const struct page *page, const struct values *values, bool timers,
                          const char *heading)
{
    auto print = timers ? print_timer : print_total;

    for (int metric = 0; metric < catalogue_size(); metric++) {
        struct cell sum;

        if ((catalogue_get(metric)->kind == KIND_TIMER) != timers ||
            !values_sum(values, metric, &sum))
            continue;
        if (heading)
            section_print(page, heading);
        heading = nullptr;
        print(page->out, metric, nullptr, &sum);
        cell_free(&sum);
        /* The exits have a part of their own. */
        if (metric == METRIC_JIT_EXITS)
            continue;

        struct ranked ranked = rank_series(values, metric, false);

        for (size_t i = 0; i < ranked.series.count && i < LABELS_SHOWN; i++)
            print(page->out, metric, ranked.series.items[i].label, &ranked.series.items[i].cell);
        if (ranked.series.count > LABELS_SHOWN)
            fprintf(page->out, "    and %zu more\n", ranked.series.count - LABELS_SHOWN);
        vector_free(&ranked.series);
    }
}

void totals_print(const struct page *page, const struct values *values)
{
    auto_free char *heading = alloc_format("%-*s %6s %8s %8s %8s %8s %8s", NAME_WIDTH, "Timers",
                                           "count", "sum", "mean", "p50", "p99", "max");

    print_metrics(page, values, false, "Totals");
    print_metrics(page, values, true, heading);
}

static struct formatted edge_text(int metric, uint32_t next_bucket)
{
    double edge = next_bucket ? bucket_edge(next_bucket - 1) : 0;

    return format_amount(metric, edge < 0x1p64 ? (uint64_t)edge : UINT64_MAX, false);
}

/* Each row is a whole number of octaves, and so of buckets: its count is exact. */
static void print_histogram(FILE *out, int metric, const struct cell *cell)
{
    static const char bar[BAR_WIDTH + 1] = "########################################";
    auto bins = &cell->histogram.bins;
    uint32_t low = bins->items[0].bucket / BUCKETS_PER_OCTAVE * BUCKETS_PER_OCTAVE;
    uint32_t span = bins->items[bins->count - 1].bucket - low;
    uint32_t step = (span / BUCKETS_PER_OCTAVE / HISTOGRAM_ROWS + 1) * BUCKETS_PER_OCTAVE;
    uint64_t counts[HISTOGRAM_ROWS] = {};
    uint64_t most = 1;

    vector_each(bin, bins) {
        uint64_t *count = &counts[(bin->bucket - low) / step];

        amount_add(count, bin->count);
        most = *count > most ? *count : most;
    }
    for (uint32_t row = 0; row <= span / step; row++) {
        int length = (int)((double)counts[row] / (double)most * (BAR_WIDTH - 1)) + !!counts[row];

        fprintf(out, "  %9s .. %-9s %11s%s%.*s\n", edge_text(metric, low + row * step).text,
                edge_text(metric, low + (row + 1) * step).text,
                format_exact(counts[row], cell->estimated).text, length ? " " : "", length, bar);
    }
}

void histograms_print(const struct page *page, const struct values *values)
{
    for (int metric = 0; metric < catalogue_size(); metric++) {
        const struct metric *declared = catalogue_get(metric);
        bool wanted = metric == METRIC_GC_PAUSE || metric >= METRIC_BUILTIN_COUNT ||
                      declared->unit == UNIT_MB_PER_SECOND;
        struct cell sum;

        if (!wanted || !values_sum(values, metric, &sum))
            continue;
        if (sum.histogram.bins.count) {
            auto_free char *heading = alloc_format("Histogram of %s", declared->name);

            section_print(page, heading);
            print_histogram(page->out, metric, &sum);
        }
        cell_free(&sum);
    }
}

void exits_print(const struct page *page, const struct values *values)
{
    struct cell total;

    if (!values_sum(values, METRIC_JIT_EXITS, &total))
        return;

    struct ranked ranked = rank_series(values, METRIC_JIT_EXITS, true);

    if (total.sum)
        section_print(page, "Most frequent exits");
    else
        fputc('\n', page->out);
    for (size_t i = 0; i < ranked.series.count && i < EXITS_SHOWN; i++) {
        const struct series *series = &ranked.series.items[i];

        fprintf(page->out, "  %13s %6s%%  %s\n", format_cell(METRIC_JIT_EXITS, &series->cell).text,
                format_percent(series->cell.sum, total.sum, total.estimated).text,
                series->label ?: "(no reason given)");
    }
    fprintf(page->out, "total exits: %s%" PRIu64 "\n", total.estimated ? "~" : "", total.sum);
    vector_free(&ranked.series);
    cell_free(&total);
}
