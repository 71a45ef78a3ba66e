#include "cli/arguments.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#include "base/clock.h"
#include "catalogue.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-"
#define NAME_MAX_LENGTH 100
#define TIME_MAX_HOURS 24
#define HOUR (3600 * SECOND)

bool argument_is_digits(const char *text)
{
    return *text && !text[strspn(text, DIGITS)];
}

/* Reads a plain decimal number, and returns what follows it or nullptr. */
static const char *parse_decimal(const char *text, double *number)
{
    char *end;

    *number = strtod(text, &end);
    return end > text && end == text + strspn(text, DIGITS ".") ? end : nullptr;
}

static bool parse_whole(const char *text, uint64_t most, uint64_t *number)
{
    errno = 0;
    *number = strtoull(text, nullptr, 10);
    return argument_is_digits(text) && !errno && *number && *number <= most;
}

int argument_time(const char *option, const char *text, uint64_t least, uint64_t *time,
                  struct error *error)
{
    static const struct {
        const char *suffix;
        uint64_t size;
    } units[] = {{"", SECOND},  {"ns", 1},          {"us", MICROSECOND}, {"ms", MILLISECOND},
                 {"s", SECOND}, {"m", 60 * SECOND}, {"h", HOUR}};
    double number;
    const char *suffix = parse_decimal(text, &number);

    for (size_t i = 0; suffix && i < ARRAY_SIZE(units); i++) {
        if (strcmp(suffix, units[i].suffix) != 0)
            continue;
        number = round(number * (double)units[i].size);
        if (number < (double)least)
            return fail(error, EINVAL, "%s %s is too short; give at least %llums", option, text,
                        least / MILLISECOND);
        if (number > TIME_MAX_HOURS * HOUR)
            return fail(error, EINVAL, "%s %s is too long; give at most %dh", option, text,
                        TIME_MAX_HOURS);
        *time = (uint64_t)number;
        return 0;
    }
    return fail(error, EINVAL, "%s takes a time, not '%s'; write it as 1, 0.5, 500ms or 2m", option,
                text);
}

int argument_count(const char *text, uint64_t *count, struct error *error)
{
    if (!parse_whole(text, UINT64_MAX, count))
        return fail(error, EINVAL, "--count takes a whole number from 1 up, not '%s'", text);
    return 0;
}

int argument_budget(const char *text, double *budget, struct error *error)
{
    double percent = 0;
    const char *rest = parse_decimal(text, &percent);
    bool valid = rest && (!*rest || !strcmp(rest, "%")) && percent > 0 && percent <= 100;

    if (!valid && strcmp(text, "off") != 0)
        return fail(error, EINVAL,
                    "--budget takes a percentage above 0 and at most 100, or off, not '%s'", text);
    *budget = percent / 100;
    return 0;
}

int argument_pattern(const char *text, struct error *error)
{
    regex_t pattern;
    char cause[128];
    int code = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB);

    if (!code) {
        regfree(&pattern);
        return 0;
    }
    regerror(code, &pattern, cause, sizeof(cause));
    return fail(error, EINVAL, "--name '%s': %s; give an extended regular expression", text, cause);
}

int argument_pid(const char *text, struct options *options, struct error *error)
{
    uint64_t pid;

    if (!parse_whole(text, INT_MAX, &pid))
        return fail(error, EINVAL, "'%s' is not a PID; %s", text,
                    argument_is_digits(text) ? "give that of a running process"
                                             : "select by --name, or put -- before a command");
    vector_each(known, &options->selection.pids) {
        if (*known == (pid_t)pid)
            return 0;
    }
    *vector_push(&options->selection.pids) = (pid_t)pid;
    return 0;
}

/* Takes one name, and the separator after it unless that is the end of the text. */
static char *take_name(const char **text, const char *separators)
{
    const char *start = *text;
    size_t length = strspn(start, NAME_CHARACTERS);
    char next = start[length];

    if (!length || length > NAME_MAX_LENGTH || !strchr(separators, next))
        return nullptr;
    *text += length + !!next;
    return must(strndup(start, length));
}

static bool take_probe(const char **text, const char *separators, struct probe_name *probe)
{
    probe->provider = take_name(text, ":");
    probe->name = take_name(text, separators);
    return probe->provider && probe->name;
}

static bool is_same_probe(const struct probe_name *a, const struct probe_name *b)
{
    if (!a->name || !b->name)
        return a->name == b->name;
    return !strcmp(a->provider, b->provider) && !strcmp(a->name, b->name);
}

void usdt_request_free(struct usdt_request *request)
{
    free(request->begin.provider);
    free(request->begin.name);
    free(request->end.provider);
    free(request->end.name);
}

int argument_usdt(const char *text, struct options *options, struct error *error)
{
    struct usdt_request *request = vector_push(&options->usdt);
    const char *rest = text;
    bool span = strchr(text, ',');

    if (!take_probe(&rest, ",", &request->begin) || (span && !take_probe(&rest, "", &request->end)))
        return fail(error, EINVAL,
                    "--usdt '%s' is not a probe; write PROVIDER:NAME, or two with a comma between",
                    text);
    if (is_same_probe(&request->begin, &request->end))
        return fail(error, EINVAL, "--usdt %s begins and ends at one probe; name two", text);

    auto_free char *name = alloc_format("usdt.%s.%s", request->begin.provider, request->begin.name);

    for (const struct usdt_request *known = options->usdt.items; known < request; known++) {
        if (!is_same_probe(&known->begin, &request->begin))
            continue;
        if (!is_same_probe(&known->end, &request->end))
            return fail(error, EINVAL, "two --usdt options would both be metric %s; keep one",
                        name);
        usdt_request_free(request);
        options->usdt.count--;
        return 0;
    }

    auto_free char *help = alloc_format(
        span ? "Each span between the USDT probes %s." : "Hits of the USDT probe %s.", text);

    request->metric = catalogue_add(name, span ? KIND_TIMER : KIND_COUNTER,
                                    span ? UNIT_SECONDS : UNIT_NONE, help);
    if (request->metric < 0)
        return fail(error, EINVAL, "too many --usdt options; give at most %d", METRIC_ADDED_MAX);
    return 0;
}
