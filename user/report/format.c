#include "report/format.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

/* One way to write the amounts below a limit. */
struct step {
    double below; /* in `size`s, less what would round up to the next step */
    double size;
    int decimals;
    const char *suffix;
};

__attribute__((format(printf, 2, 3))) static struct formatted marked(bool estimated,
                                                                     const char *format, ...)
{
    struct formatted result = {"~"};
    va_list args;

    va_start(args, format);
    vsnprintf(result.text + estimated, sizeof(result.text) - 1, format, args);
    va_end(args);
    return result;
}

/* 1.2k, 123k, 1.2M and so on, with a decimal while the number is below `fine`. */
static struct formatted shortened(double amount, double fine, const char *unit, bool estimated)
{
    const char *prefix = "kMGTPE";
    double scaled = amount / 1000;

    for (; scaled >= 999.5 && prefix[1]; prefix++)
        scaled /= 1000;
    return marked(estimated, "%.*f%c%s", scaled < fine - 0.05, scaled, *prefix, unit);
}

struct formatted format_count(uint64_t count, bool estimated)
{
    if (count < (estimated ? 1000 : 10000))
        return marked(estimated, "%" PRIu64, count);
    return shortened((double)count, 10, "", estimated);
}

struct formatted format_exact(uint64_t count, bool estimated)
{
    struct formatted digits = marked(false, "%" PRIu64, count);
    struct formatted result = {"~"};
    char *at = result.text + estimated;

    for (const char *digit = digits.text; *digit; digit++) {
        *at++ = *digit;
        if (digit[1] && strlen(digit + 1) % 3 == 0)
            *at++ = ',';
    }
    return result;
}

struct formatted format_duration(uint64_t nanoseconds, bool estimated)
{
    static const struct step steps[] = {
        {1, 1, 0, ""},
        {1000, 1, 0, "ns"},
        {99.95, MICROSECOND, 1, "us"},
        {999.5, MICROSECOND, 0, "us"},
        {99.95, MILLISECOND, 1, "ms"},
        {999.5, MILLISECOND, 0, "ms"},
        {9.995, SECOND, 2, "s"},
        {99.95, SECOND, 1, "s"},
        {99.95, 60 * SECOND, 1, "m"},
        {99.95, 3600 * SECOND, 1, "h"},
        {999.95, 86400 * SECOND, 1, "d"},
        {1000, 365 * 86400.0 * SECOND, 1, "y"},
    };
    const struct step *step = steps;

    while ((double)nanoseconds / step->size >= step->below)
        step++;
    if (!nanoseconds)
        return marked(estimated, "0");
    return marked(estimated, "%.*f%s", step->decimals, (double)nanoseconds / step->size,
                  step->suffix);
}

struct formatted format_bytes(uint64_t bytes, bool estimated)
{
    if (bytes < 1000)
        return marked(estimated, "%" PRIu64 "B", bytes);
    return shortened((double)bytes, 100, "B", estimated);
}

struct formatted format_percent(uint64_t part, uint64_t whole, bool estimated)
{
    if (!part)
        return marked(estimated, "0");
    if (!whole)
        return marked(false, FORMAT_ABSENT);

    double percent = 100.0 * (double)part / (double)whole;

    if (percent < 0.05)
        return marked(estimated, "<0.1");
    if (percent >= 999.5)
        return marked(estimated, ">999");
    return marked(estimated, "%.*f", percent < 99.95, percent);
}

static struct formatted with_unit(int metric, double value, bool estimated)
{
    switch (catalogue_get(metric)->unit) {
    case UNIT_SECONDS:
        return format_duration(value < 1.8e10 ? (uint64_t)(value * SECOND) : UINT64_MAX, estimated);
    case UNIT_PERCENT:
        return marked(estimated, "%.1f%%", value);
    case UNIT_MB_PER_SECOND:
        return shortened(value * 1e6, 10, "B/s", estimated);
    default:
        return marked(estimated, "%.2f", value);
    }
}

struct formatted format_amount(int metric, uint64_t amount, bool estimated)
{
    switch (catalogue_get(metric)->unit) {
    case UNIT_NONE:
        return format_exact(amount, estimated);
    case UNIT_SECONDS:
        return format_duration(amount, estimated);
    case UNIT_BYTES:
        return format_bytes(amount, estimated);
    default:
        return with_unit(metric, metric_scale(metric, (double)amount), estimated);
    }
}

struct formatted format_cell(int metric, const struct cell *cell)
{
    double value;

    if (catalogue_get(metric)->kind != KIND_RATIO)
        return format_amount(metric, cell->sum, cell->estimated);
    if (!cell_value(metric, cell, &value))
        return marked(false, FORMAT_ABSENT);
    return with_unit(metric, value, cell->estimated);
}

struct formatted format_clock(uint64_t time, bool milliseconds)
{
    time_t seconds = (time_t)(time / SECOND);
    struct formatted result;
    struct tm fields;
    size_t length =
        strftime(result.text, sizeof(result.text), "%T", localtime_r(&seconds, &fields));

    if (milliseconds)
        snprintf(result.text + length, sizeof(result.text) - length, ".%03llu",
                 time % SECOND / MILLISECOND);
    return result;
}
