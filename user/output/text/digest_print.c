/* Prints a digest: first what was found, then the figures behind it. */
#include "output/text/digest.h"
#include "output/text/slow.h"
#include "output/text/totals.h"
#include "output/wrap.h"
#include "report/format.h"

#define COMPILATIONS_SHOWN 3
#define RANKS_SHOWN 10

/*
 * Compilations are listed apart: most runtimes compile beside the application, and a long one
 * must not hide the pause that stopped it.
 */
static void print_stalls(const struct digest *digest, const struct page *page, bool compilations)
{
    int shown = 0;

    vector_each(stall, &digest->findings.stalls) {
        if ((stall->metric == METRIC_JIT_COMPILE) != compilations)
            continue;
        if (!shown)
            section_print(page, compilations ? "Longest compilations" : "Worst stalls");
        stall_print(page, "  ", stall);
        if (++shown == (compilations ? COMPILATIONS_SHOWN : FINDINGS_STALLS))
            return;
    }
}

static void print_loss(const struct digest *digest, FILE *out, const char *name,
                       const struct loss *loss)
{
    if (!loss->watched)
        return;
    fprintf(out, "  %-12s %6s%% %8s", name,
            format_percent(loss->time, loss->watched, loss->estimated).text,
            format_duration(loss->time, loss->estimated).text);
    if (digest->roster.count > 1 && loss->time)
        fprintf(out, "   most in pid %d: %s%%, %s", loss->most.pid,
                format_percent(loss->most.time, loss->most.watched, loss->estimated).text,
                format_duration(loss->most.time, loss->estimated).text);
    fputc('\n', out);
}

static void print_losses(const struct digest *digest, const struct page *page)
{
    const struct cell *lost = values_find(&digest->values, METRIC_PROBE_LOST, nullptr);

    if (digest->pauses.watched || digest->compilation.watched || digest->probes.watched)
        section_print(page, "Share of wall time");
    print_loss(digest, page->out, "GC pauses", &digest->pauses);
    print_loss(digest, page->out, "compilation", &digest->compilation);
    print_loss(digest, page->out, "probes", &digest->probes);
    if (lost && lost->sum) {
        page_print(page, STYLE_ALARM, "  Events that could not be recorded: %s",
                   format_exact(lost->sum, false).text);
        fputc('\n', page->out);
    }
}

static void print_advice(const struct digest *digest, const struct page *page)
{
    if (digest->advice.count)
        section_print(page, "Advice");
    vector_each(advice, &digest->advice)
        wrap_text(page->out, fprintf(page->out, "  -"), 4, *advice);
}

static int by_falling_value(const void *left, const void *right)
{
    const struct rank *a = left;
    const struct rank *b = right;

    return a->value != b->value ? (a->value < b->value ? 1 : -1) : strcmp(a->name, b->name);
}

static void print_ranking(const struct digest *digest, const struct page *page,
                          enum ranking ranking)
{
    static const char *const headings[RANKING_COUNT] = {
        [RANKING_EXITS] = "Methods that exit most",
        [RANKING_INVALIDATIONS] = "Methods invalidated most",
        [RANKING_COMPILE_TIME] = "Methods slowest to compile",
    };
    size_t count = digest->findings.rankings[ranking].count;
    struct rank ranks[RANKING_MAX];

    if (!count)
        return;
    memcpy(ranks, digest->findings.rankings[ranking].items, count * sizeof(*ranks));
    qsort(ranks, count, sizeof(*ranks), by_falling_value);
    section_print(page, headings[ranking]);
    for (const struct rank *rank = ranks; rank < ranks + count && rank < ranks + RANKS_SHOWN;
         rank++) {
        struct formatted value = ranking == RANKING_COMPILE_TIME
                                     ? format_duration(rank->value, rank->estimated)
                                     : format_exact(rank->value, rank->estimated);

        fprintf(page->out, "  %13s  %s\n", value.text, rank->name);
    }
}

static void print_unavailable(const struct digest *digest, const struct page *page)
{
    for (int metric = 0; metric < catalogue_size(); metric++) {
        if (digest->unavailable[metric]) {
            section_print(page, digest->roster.count > 1 ? "Not measured, in some or all processes"
                                                         : "Not measured");
            page_unavailable(page, 2, digest->unavailable);
            return;
        }
    }
}

void digest_print(const struct digest *digest, const struct page *page, const char *heading)
{
    uint64_t duration = digest->end > digest->begin ? digest->end - digest->begin : 0;

    fputc('\n', page->out);
    page_print(page, STYLE_HEADING, "%s, %s: ", heading, format_duration(duration, false).text);
    roster_print(&digest->roster, page->out);
    fputc('\n', page->out);

    print_stalls(digest, page, false);
    print_stalls(digest, page, true);
    print_losses(digest, page);
    print_advice(digest, page);

    totals_print(page, &digest->values);
    histograms_print(page, &digest->values);
    exits_print(page, &digest->values);
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++)
        print_ranking(digest, page, ranking);
    print_unavailable(digest, page);
}
