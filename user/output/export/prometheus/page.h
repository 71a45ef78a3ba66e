/* Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/error.h"
#include "output/export/ledger.h"

struct evbuffer;

/* Fails if two metrics of the catalogue would get the same name. */
int page_check_names(struct error *error);
void page_write(struct evbuffer *page, const struct ledger *ledger);
