#include "output/json_text.h"

#include <json.h>

#include "base/clock.h"

void json_put_string(FILE *out, const char *text)
{
    static struct json_object *scratch;

    if (!scratch)
        scratch = must(json_object_new_string(""));
    /* json-c up to 0.16 leaks when a string that has grown is set to the empty one. */
    if (!*text) {
        json_put(out, "\"\"");
        return;
    }
    json_object_set_string(scratch, text);
    json_put(out,
             must((char *)json_object_to_json_string_ext(scratch, JSON_C_TO_STRING_NOSLASHESCAPE)));
}

void json_put_key(FILE *out, const char *before, const char *key)
{
    json_put(out, before);
    json_put_string(out, key);
    putc_unlocked(':', out);
}

void json_put_decimal(FILE *out, uint64_t amount, int decimals)
{
    char text[32];
    char *end = text + sizeof(text);
    char *at = end;

    for (; decimals && amount % 10 == 0; decimals--)
        amount /= 10;
    do {
        *--at = (char)('0' + amount % 10);
        amount /= 10;
        if (--decimals == 0)
            *--at = '.';
    } while (amount || decimals >= 0);
    fwrite_unlocked(at, 1, end - at, out);
}

void json_put_amount(FILE *out, int metric, uint64_t amount)
{
    switch (catalogue_get(metric)->unit) {
    case UNIT_NONE:
    case UNIT_BYTES:
        json_put_integer(out, amount);
        break;
    case UNIT_SECONDS:
        json_put_seconds(out, amount);
        break;
    default:
        fprintf(out, "%.12g", metric_scale(metric, (double)amount));
    }
}

void json_put_value(FILE *out, int metric, const struct cell *cell)
{
    double value;

    if (catalogue_get(metric)->kind != KIND_RATIO)
        json_put_amount(out, metric, cell->sum);
    else if (cell_value(metric, cell, &value))
        fprintf(out, "%.12g", value);
    else
        json_put(out, "null");
}

void json_put_time(FILE *out, uint64_t time)
{
    static uint64_t cached = UINT64_MAX;
    static char text[48];

    if (time != cached) {
        time_t seconds = (time_t)(time / SECOND);
        struct tm fields;
        size_t length = strftime(text, sizeof(text), "\"%FT%T", gmtime_r(&seconds, &fields));

        snprintf(text + length, sizeof(text) - length, ".%06lluZ\"", time % SECOND / MICROSECOND);
        cached = time;
    }
    json_put(out, text);
}
