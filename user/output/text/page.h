/* Where text for a person goes: a terminal, which may have colour, or a pipe or file. */
#pragma once

#include "output/output.h"

enum style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_FAINT,
    STYLE_NOTICE,
    STYLE_ALARM,
};

struct page {
    FILE *out;
    int fd;
    bool colour;
};

struct page_size {
    int columns; /* at least LINE_WIDTH */
    int rows;
};

/* Whether the options ask for the table and the summary. */
bool page_wanted(const struct options *options);
struct page page_of(const struct output_context *context);
/* The terminal's size now, or 80 by 24. */
struct page_size page_size(const struct page *page);

void page_print(const struct page *page, enum style style, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* How much the eye should be drawn to a pause of this length. */
enum style style_of_stall(uint64_t duration);
/* Lists the metrics that have a reason, grouped by it. */
void page_unavailable(const struct page *page, int indent, const char *const reasons[METRIC_MAX]);
