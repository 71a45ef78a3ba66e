#pragma once

#include "output/text/page.h"

/* One line: when it began, how long it took, what it was, where, and why. */
void stall_print(const struct page *page, const char *prefix, const struct stall *stall);
