#include "output/export/prometheus/exposition.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "output/export/bounds.h"

/* The lines under one name. A ratio has three such, so that hosts can be summed. */
struct family {
    FILE *page;
    int metric;
    char *name;
    const char *type;
    const char *preface; /* of the help text */
    void (*write)(const struct family *family, const char *labels, const struct cell *cell);
    struct bounds bounds;
    char edges[BOUNDS_MAX][16];
};

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text);

    return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

static char *make_name(int metric, const char *unit, const char *suffix)
{
    const char *base = catalogue_get(metric)->name;
    char *name = alloc_format("jitstat_%s%s%s", base, ends_with(base, unit) ? "" : unit, suffix);

    for (char *at = name; *at; at++)
        *at = isascii(*at) && isalnum(*at) ? *at : '_';
    return name;
}

static char *name_of(int metric)
{
    static const char *const units[] = {
        [UNIT_NONE] = "",
        [UNIT_SECONDS] = "_seconds",
        [UNIT_BYTES] = "_bytes",
        [UNIT_PERCENT] = "_percent",
        [UNIT_MB_PER_SECOND] = "_bytes_per_second",
    };
    const struct metric *declared = catalogue_get(metric);
    const char *suffix = declared->kind == KIND_COUNTER ? "_total" : "";

    /* Only a histogram may have a series that ends in _count. */
    if (declared->kind == KIND_GAUGE && !declared->unit && ends_with(declared->name, "_count"))
        suffix = "_current";
    return make_name(metric, units[declared->unit], suffix);
}

int exposition_check_names(struct error *error)
{
    for (int added = METRIC_BUILTIN_COUNT; added < catalogue_size(); added++) {
        auto_free char *name = name_of(added);

        for (int earlier = METRIC_BUILTIN_COUNT; earlier < added; earlier++) {
            auto_free char *other = name_of(earlier);

            if (!strcmp(name, other))
                return fail(error, EINVAL, "--listen: %s and %s would both be %s; leave one out",
                            catalogue_get(earlier)->name, catalogue_get(added)->name, name);
        }
    }
    return 0;
}

/* Prometheus wants base units, where the other outputs show megabytes. */
static double in_base_unit(int metric, double shown)
{
    return catalogue_get(metric)->unit == UNIT_MB_PER_SECOND ? shown * 1e6 : shown;
}

static void write_count(const struct family *family, const char *suffix, const char *labels,
                        uint64_t count)
{
    fprintf(family->page, "%s%s{%s} %" PRIu64 "\n", family->name, suffix, labels, count);
}

static void write_amount(const struct family *family, const char *suffix, const char *labels,
                         const struct cell *cell)
{
    double value = 0;

    cell_value(family->metric, cell, &value);
    fprintf(family->page, "%s%s{%s} %.15g\n", family->name, suffix, labels,
            in_base_unit(family->metric, value));
}

static void write_value(const struct family *family, const char *labels, const struct cell *cell)
{
    write_amount(family, "", labels, cell);
}

static void write_sum(const struct family *family, const char *labels, const struct cell *cell)
{
    write_count(family, "", labels, cell->sum);
}

static void write_divisor(const struct family *family, const char *labels, const struct cell *cell)
{
    write_count(family, "", labels, cell->count);
}

static void write_histogram(const struct family *family, const char *labels,
                            const struct cell *cell)
{
    uint64_t counts[BOUNDS_MAX + 1];
    uint64_t below = 0;

    bounds_count(&family->bounds, cell, counts);
    for (size_t i = 0; i <= family->bounds.count; i++) {
        below += counts[i];
        fprintf(family->page, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", family->name, labels,
                i < family->bounds.count ? family->edges[i] : "+Inf", below);
    }
    write_amount(family, "_sum", labels, cell);
    write_count(family, "_count", labels, cell->count);
}

/* Text in a report is clean, so it holds no newline. */
static void write_escaped(FILE *into, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            putc_unlocked('\\', into);
        putc_unlocked(*text, into);
    }
}

static void add_label(FILE *labels, const char *separator, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    fprintf(labels, "%s%s=\"", separator, name);
    write_escaped(labels, value, "\\\"");
    putc_unlocked('"', labels);
}

static void write_series(const struct family *family, const struct books *books,
                         const struct source *source, const struct series *series)
{
    auto_free char *text = nullptr;
    size_t size;
    char pid[16];
    FILE *labels = must(open_memstream(&text, &size));

    add_label(labels, "", "service", source->service);
    add_label(labels, ",", "runtime", source->runtime);
    add_label(labels, ",", "container_id", source->container);
    add_label(labels, ",", "pod_uid", source->pod);
    add_label(labels, ",", "pid", books_pid(books, source, pid));
    add_label(labels, ",", catalogue_get(series->metric)->label, series->label);
    fclose(labels);
    family->write(family, must(text), &series->cell);
}

static void write_header(const struct family *family)
{
    fprintf(family->page, "# HELP %s %s", family->name, family->preface);
    write_escaped(family->page, catalogue_get(family->metric)->help, "\\");
    fprintf(family->page, "\n# TYPE %s %s\n", family->name, family->type);
}

/* Frees the family's name. */
static void write_family(struct family *family, const struct books *books)
{
    bool begun = false;

    books_each(account, books) {
        exported_each(series, &account->values, family->metric) {
            if (!begun)
                write_header(family);
            begun = true;
            write_series(family, books, &account->source, series);
        }
    }
    free(family->name);
}

static void make_histogram(struct family *family)
{
    family->type = "histogram";
    family->write = write_histogram;
    family->bounds = bounds_of(family->metric);
    for (size_t i = 0; i < family->bounds.count; i++) {
        double edge = metric_scale(family->metric, bounds_edge(&family->bounds, i));

        snprintf(family->edges[i], sizeof(family->edges[i]), "%.7g",
                 in_base_unit(family->metric, edge));
    }
}

static void write_terms(struct family *family, const struct books *books)
{
    family->type = "counter";
    family->name = make_name(family->metric, "", "_numerator_total");
    family->preface = "Numerator of: ";
    family->write = write_sum;
    write_family(family, books);
    family->name = make_name(family->metric, "", "_denominator_total");
    family->preface = "Denominator of: ";
    family->write = write_divisor;
    write_family(family, books);
}

void exposition_write(FILE *page, const struct books *books)
{
    for (int metric = 0; metric < catalogue_size(); metric++) {
        enum metric_kind kind = catalogue_get(metric)->kind;
        struct family family = {
            .page = page,
            .metric = metric,
            .name = name_of(metric),
            .type = kind == KIND_COUNTER ? "counter" : "gauge",
            .preface = "",
            .write = write_value,
        };

        if (kind == KIND_TIMER)
            make_histogram(&family);
        write_family(&family, books);
        if (kind == KIND_RATIO)
            write_terms(&family, books);
    }
}
