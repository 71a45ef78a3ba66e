/* The parts of the summary that any set of values can give. */
#pragma once

#include "output/text/page.h"

/* Begins a part of the summary, after an empty line. */
void section_print(const struct page *page, const char *heading);

/* Every metric, with its largest labels. */
void totals_print(const struct page *page, const struct values *values);
void histograms_print(const struct page *page, const struct values *values);
/* The most frequent exits with their shares, and their total. */
void exits_print(const struct page *page, const struct values *values);
