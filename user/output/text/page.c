#include "output/text/page.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/wrap.h"

#define DEFAULT_ROWS 24
#define STALL_NOTICE (10 * MILLISECOND)
#define STALL_ALARM (100 * MILLISECOND)

bool page_wanted(const struct options *options)
{
    return options->command == COMMAND_WATCH && !options->json && !options->quiet;
}

struct page page_of(const struct output_context *context)
{
    const char *refused = getenv("NO_COLOR") ?: "";
    const char *terminal = getenv("TERM") ?: "dumb";
    bool colour = isatty(context->fd) && !*refused && strcmp(terminal, "dumb") != 0;

    return (struct page){context->stream, context->fd, colour};
}

struct page_size page_size(const struct page *page)
{
    struct winsize size = {};

    ioctl(page->fd, TIOCGWINSZ, &size);
    return (struct page_size){size.ws_col > LINE_WIDTH ? size.ws_col : LINE_WIDTH,
                              size.ws_row ?: DEFAULT_ROWS};
}

void page_print(const struct page *page, enum style style, const char *format, ...)
{
    static const char *const escapes[] = {
        [STYLE_HEADING] = "\033[1m",
        [STYLE_FAINT] = "\033[2m",
        [STYLE_NOTICE] = "\033[33m",
        [STYLE_ALARM] = "\033[1;31m",
    };
    bool styled = page->colour && style != STYLE_PLAIN;
    va_list args;

    if (styled)
        fputs(escapes[style], page->out);
    va_start(args, format);
    vfprintf(page->out, format, args);
    va_end(args);
    if (styled)
        fputs("\033[0m", page->out);
}

enum style style_of_stall(uint64_t duration)
{
    if (duration >= STALL_ALARM)
        return STYLE_ALARM;
    return duration >= STALL_NOTICE ? STYLE_NOTICE : STYLE_PLAIN;
}

void page_unavailable(const struct page *page, int indent, const char *const reasons[METRIC_MAX])
{
    bool listed[METRIC_MAX] = {};

    for (int first = 0; first < catalogue_size(); first++) {
        if (!reasons[first] || listed[first])
            continue;

        struct sentence sentence;
        FILE *text = sentence_begin(&sentence);

        for (int metric = first; metric < catalogue_size(); metric++) {
            if (!reasons[metric] || strcmp(reasons[metric], reasons[first]) != 0)
                continue;
            fprintf(text, "%s%s", metric > first ? ", " : "", catalogue_get(metric)->name);
            listed[metric] = true;
        }
        fprintf(text, ": %s", reasons[first]);
        sentence_end(&sentence, page->out, fprintf(page->out, "%*sn/a", indent, ""), indent + 4);
    }
}
