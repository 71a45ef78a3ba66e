/* --datadog-names: Ruby's figures under the names that Datadog's tracer gives them. */
#pragma once

#include "output/export/statsd/lines.h"

/* Writes the gauges of one process, as the tracer in each process would. */
void ddtrace_write(struct lines *lines, const struct books *books,
                   const struct process_report *process);
