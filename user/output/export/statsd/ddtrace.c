#include "output/export/statsd/ddtrace.h"

#include <math.h>
#include <string.h>

/* The tracer sends everything as a gauge, running totals included. */
static const struct alias {
    const char *name;
    int metric;
    const char *label; /* nullptr for the sum of all */
} aliases[] = {
    {"gc.count", METRIC_GC_COLLECTIONS, nullptr},
    {"gc.minor_gc_count", METRIC_GC_COLLECTIONS, "young"},
    {"gc.major_gc_count", METRIC_GC_COLLECTIONS, "full"},
    {"gc.marking_time", METRIC_RUBY_MARKING_TIME, nullptr},
    {"gc.sweeping_time", METRIC_RUBY_SWEEPING_TIME, nullptr},
    {"gc.total_allocated_objects", METRIC_HEAP_ALLOCATED_OBJECTS, nullptr},
    {"gc.total_freed_objects", METRIC_GC_FREED_OBJECTS, nullptr},
    {"gc.heap_live_slots", METRIC_RUBY_LIVE_SLOTS, nullptr},
    {"gc.old_objects", METRIC_RUBY_OLD_OBJECTS, nullptr},
    {"gc.old_objects_limit", METRIC_RUBY_OLD_OBJECTS_LIMIT, nullptr},
    {"gc.malloc_increase_bytes", METRIC_RUBY_MALLOC_INCREASE, nullptr},
    {"yjit.code_gc_count", METRIC_YJIT_CODE_GCS, nullptr},
    {"yjit.code_region_size", METRIC_YJIT_CODE_REGION_SIZE, nullptr},
    {"yjit.freed_code_size", METRIC_YJIT_FREED_CODE_SIZE, nullptr},
    {"yjit.freed_page_count", METRIC_YJIT_FREED_PAGES, nullptr},
    {"yjit.inline_code_size", METRIC_YJIT_INLINE_CODE_SIZE, nullptr},
    {"yjit.live_page_count", METRIC_YJIT_LIVE_PAGES, nullptr},
    {"yjit.object_shape_count", METRIC_YJIT_OBJECT_SHAPES, nullptr},
    {"yjit.outlined_code_size", METRIC_YJIT_OUTLINED_CODE_SIZE, nullptr},
    {"yjit.yjit_alloc_size", METRIC_YJIT_ALLOC_SIZE, nullptr},
    {"yjit.ratio_in_yjit", METRIC_YJIT_RATIO, nullptr},
};

/* As GC.stat gives times. */
static double milliseconds(uint64_t time)
{
    return floor((double)time / MILLISECOND);
}

static bool value_of(const struct alias *alias, const struct values *total, double *value)
{
    struct cell sum = {};

    values_each_of(series, total, alias->metric) {
        if (!alias->label || !strcmp(alias->label, series->label ?: "")) {
            sum.sum += series->cell.sum;
            sum.count += series->cell.count;
        }
    }
    if (!values_first(total, alias->metric) || !cell_value(alias->metric, &sum, value))
        return false;
    if (catalogue_get(alias->metric)->unit == UNIT_SECONDS)
        *value = milliseconds(sum.sum);
    return true;
}

/* Totals run from the process's start, as the tracer's do, wherever Ruby keeps them itself. */
static const struct values *values_for(const struct process_report *process, int metric)
{
    bool kept = process->lifetime && values_first(process->lifetime, metric) &&
                values_first(process->total, metric);

    return kept ? process->lifetime : process->total;
}

static const struct cell *cell_for(const struct process_report *process, int metric)
{
    return values_find(values_for(process, metric), metric, nullptr);
}

void ddtrace_write(struct lines *lines, const struct books *books,
                   const struct process_report *process)
{
    struct source source;
    double value;

    if (strcmp(process->subject->runtime, "ruby") != 0)
        return;
    books_source(books, process->subject, &source);
    lines_begin(lines, books, &source);
    for (const struct alias *alias = aliases; alias < aliases + ARRAY_SIZE(aliases); alias++) {
        auto_free char *name = alloc_format("runtime.ruby.%s", alias->name);

        if (value_of(alias, values_for(process, alias->metric), &value))
            lines_gauge(lines, name, value, "language", "ruby");
    }

    const struct cell *marking = cell_for(process, METRIC_RUBY_MARKING_TIME);
    const struct cell *sweeping = cell_for(process, METRIC_RUBY_SWEEPING_TIME);

    if (marking && sweeping)
        lines_gauge(lines, "runtime.ruby.gc.time", milliseconds(marking->sum + sweeping->sum),
                    "language", "ruby");
}
