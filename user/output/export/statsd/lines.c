#include "output/export/statsd/lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* What comes before and after the value, in every line of a series. */
struct frame {
    struct lines *lines;
    char name[384];
    char tag[160];
};

/* Appends as much as fits without splitting a character. True if that was all. */
static bool append(char *text, size_t size, const char *more)
{
    size_t length = strlen(text);
    size_t count = strnlen(more, size - 1 - length);

    while (count && (more[count] & 0xc0) == 0x80)
        count--;
    *(char *)mempcpy(text + length, more, count) = '\0';
    return !more[count];
}

/* Appends to a name, in which only letters, digits and `allowed` are safe. */
static void append_name(char *name, size_t size, const char *more, const char *allowed)
{
    char *at = name + strlen(name);

    for (append(name, size, more); *at; at++) {
        if (!(isascii(*at) && isalnum(*at)) && !strchr(allowed, *at))
            *at = '_';
    }
}

static void append_step(char *name, size_t size, const char *step)
{
    if (step && *step && append(name, size, "."))
        append_name(name, size, step, "-");
}

static bool append_tag(char *tags, size_t size, const char *key, const char *value)
{
    if (!value || !*value)
        return true;

    char *at = tags + strlen(tags);
    bool whole = append(tags, size, ",") &&
                 (!key || (append(tags, size, key) && append(tags, size, ":"))) &&
                 append(tags, size, value);

    while (*at && *++at) {
        if (strchr("|,#", *at) || (unsigned char)*at < ' ')
            *at = '_';
    }
    return whole;
}

#define APPEND_STEP(name, step) append_step(name, sizeof(name), step)
#define APPEND_TAG(tags, key, value) append_tag(tags, sizeof(tags), key, value)

bool lines_give_tag(struct lines *lines, const char *key, const char *value)
{
    return APPEND_TAG(lines->given_tags, key, value);
}

void lines_begin(struct lines *lines, const struct books *books, const struct source *source)
{
    char text[16];
    const char *pid = books_pid(books, source, text);

    strcpy(lines->prefix, "jitstat");
    lines->tags[0] = lines->origin[0] = '\0';
    if (!lines->tagged) {
        APPEND_STEP(lines->prefix, source->service);
        APPEND_STEP(lines->prefix, source->runtime);
        APPEND_STEP(lines->prefix, pid);
        return;
    }
    APPEND_TAG(lines->tags, "service", source->service);
    APPEND_TAG(lines->tags, "runtime", source->runtime);
    APPEND_TAG(lines->tags, "container_id", source->container);
    APPEND_TAG(lines->tags, "pod_uid", source->pod);
    APPEND_TAG(lines->tags, "pid", pid);
    if (*source->container) {
        strcpy(lines->origin, "|c:");
        append_name(lines->origin, sizeof(lines->origin), source->container, "");
    }
}

/* Not every receiver reads an exponent. */
static void format_decimal(char text[48], double value, int places)
{
    if (value < 0x1p64 && value == floor(value)) {
        snprintf(text, 48, "%" PRIu64, (uint64_t)value);
        return;
    }

    int length = snprintf(text, 48, "%.*f", places, value);

    while (length < 48 && text[length - 1] == '0')
        text[--length] = '\0';
    if (length < 48 && text[length - 1] == '.')
        text[length - 1] = '\0';
}

/* A line that counts `weight` times. */
static void emit(const struct frame *frame, const char *suffix, double value, const char *type,
                 double weight)
{
    const struct lines *lines = frame->lines;
    char number[48], rate[50] = "", line[2048];

    format_decimal(number, value, 9);
    if (weight > 1) {
        /* A hair low, since receivers cut the weight down to a whole number. */
        strcpy(rate, "|@");
        format_decimal(rate + 2, (1 - 1e-12) / weight, 14 + (int)log10(weight));
    }

    int length =
        snprintf(line, sizeof(line), "%s%s:%s|%s%s%s%s%s%s%s\n", frame->name, suffix, number, type,
                 rate, *lines->tags ? "|#" : "", lines->tags + !!*lines->tags, frame->tag,
                 lines->given_tags, lines->origin);

    memcpy(outbox_add(lines->outbox, length), line, length);
}

void lines_gauge(struct lines *lines, const char *name, double value, const char *key,
                 const char *tag)
{
    struct frame frame = {.lines = lines};

    append(frame.name, sizeof(frame.name), name);
    APPEND_TAG(frame.tag, key, tag);
    emit(&frame, "", value, "g", 1);
}

/* The last bucket stands for the longest value, which is known exactly. */
static void write_distribution(const struct frame *frame, const struct series *series)
{
    const struct cell *cell = &series->cell;
    uint64_t left = cell->count;

    vector_each(bin, &cell->histogram.bins) {
        double middle = fmin(round(bucket_middle(bin->bucket)), (double)cell->max);
        uint64_t count = bin->count - (bin->count == left);

        if (count)
            emit(frame, "", metric_scale(series->metric, middle), "d", (double)count);
        left -= count;
    }
    if (left == 1)
        emit(frame, "", metric_scale(series->metric, (double)cell->max), "d", 1);
}

/* Plain StatsD weighs a timer's count but not its percentiles, so all values get one weight. */
static void write_samples(const struct frame *frame, const struct series *series)
{
    uint64_t count = series->cell.count;
    int samples = count < LINES_SAMPLES_MAX ? (int)count : LINES_SAMPLES_MAX;
    double unit = catalogue_get(series->metric)->unit == UNIT_SECONDS ? 1e3 : 1;

    for (int i = 1; i <= samples; i++) {
        uint64_t value = cell_quantile(&series->cell, i < samples ? (i - 0.5) / samples : 1);

        emit(frame, "", unit * metric_scale(series->metric, (double)value), "ms",
             (double)count / samples);
    }
}

static void write_series(struct lines *lines, const struct series *series)
{
    const struct metric *declared = catalogue_get(series->metric);
    struct frame frame = {.lines = lines};
    double value = 0;

    snprintf(frame.name, sizeof(frame.name), "%s.", lines->prefix);
    append_name(frame.name, sizeof(frame.name), declared->name, ".");
    if (lines->tagged)
        APPEND_TAG(frame.tag, declared->label, series->label);
    else
        APPEND_STEP(frame.name, series->label);
    cell_value(series->metric, &series->cell, &value);
    if (declared->kind != KIND_TIMER) {
        emit(&frame, "", value, declared->kind == KIND_COUNTER ? "c" : "g", 1);
        return;
    }
    emit(&frame, ".count", (double)series->cell.count, "c", 1);
    emit(&frame, ".sum", value, "c", 1);
    (lines->tagged ? write_distribution : write_samples)(&frame, series);
}

void lines_write(struct lines *lines, const struct values *values)
{
    values_each(series, values) {
        if (series_is_exported(values, series))
            write_series(lines, series);
    }
}
