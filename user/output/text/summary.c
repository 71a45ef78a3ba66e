/* The summary, at the end and on SIGUSR1: one digest for each runtime. */
#include "output/text/digest.h"

struct summary {
    struct page page;
    VECTOR(struct digest) digests; /* of the processes that have ended */
};

static void absorb(struct summary *summary, const struct report *report, bool live_too)
{
    report_each(process, report) {
        if (process->ended || live_too)
            digest_add(roster_find(&summary->digests, process->subject), process, report->time);
    }
    vector_each(digest, &summary->digests)
        digest_settle(digest);
}

static void print_and_free(struct summary *summary, const char *heading)
{
    vector_each(digest, &summary->digests) {
        digest_print(digest, &summary->page, heading);
        digest_free(digest);
    }
    vector_free(&summary->digests);
}

static int summary_open(const struct output_context *context, void **self, struct error *)
{
    struct summary *summary = alloc_new(struct summary);

    summary->page = page_of(context);
    *self = summary;
    return 0;
}

static int summary_report(void *self, const struct report *report, struct error *)
{
    absorb(self, report, false);
    return 0;
}

static int summary_totals(void *self, const struct report *report, struct error *)
{
    const struct summary *summary = self;
    struct summary so_far = {.page = summary->page};

    vector_each(digest, &summary->digests)
        digest_copy(vector_push(&so_far.digests), digest);
    absorb(&so_far, report, true);
    print_and_free(&so_far, "Totals so far");
    fputc('\n', summary->page.out);
    return 0;
}

static int summary_close(void *self, struct error *)
{
    print_and_free(self, "Summary");
    free(self);
    return 0;
}

const struct output_ops summary_output = {
    .wanted = page_wanted,
    .open = summary_open,
    .report = summary_report,
    .totals = summary_totals,
    .close = summary_close,
};
