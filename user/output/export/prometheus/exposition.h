/* Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/error.h"
#include "output/export/books.h"

struct evbuffer;

/* Fails if two metrics of the catalogue would get the same name. */
int exposition_check_names(struct error *error);
void exposition_write(struct evbuffer *page, const struct books *books);
