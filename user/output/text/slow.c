/* --slow: a line for each long event, as it ends. */
#include "output/text/slow.h"

#include "report/format.h"

void stall_print(const struct page *page, const char *prefix, const struct stall *stall)
{
    fprintf(page->out, "%s%s ", prefix, format_clock(stall->time, true).text);
    page_print(page, style_of_stall(stall->duration), "%*s", FORMAT_DURATION_WIDTH,
               format_duration(stall->duration, false).text);
    fprintf(page->out, " %s pid %d tid %d%s%s\n", catalogue_get(stall->metric)->name, stall->pid,
            stall->tid, stall->detail[0] ? ": " : "", stall->detail);
}

static bool slow_wanted(const struct options *options)
{
    return options->command == COMMAND_WATCH && options->slow != STALLS_OFF && !options->json;
}

static int slow_open(const struct output_context *context, void **self, struct error *)
{
    struct page *page = alloc_new(struct page);

    *page = page_of(context);
    *self = page;
    return 0;
}

static int slow_stall(void *self, const struct stall *stall, struct error *)
{
    stall_print(self, "slow ", stall);
    return 0;
}

static int slow_close(void *self, struct error *)
{
    free(self);
    return 0;
}

const struct output_ops slow_output = {
    .wanted = slow_wanted,
    .open = slow_open,
    .stall = slow_stall,
    .close = slow_close,
};
