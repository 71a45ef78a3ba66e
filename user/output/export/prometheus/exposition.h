/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "output/export/books.h"

/* Fails if two metrics of the catalogue would get the same name. */
int exposition_check_names(struct error *error);
void exposition_write(FILE *page, const struct books *books);
