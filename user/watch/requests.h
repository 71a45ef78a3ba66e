/* The probes that --usdt asks for. */
#pragma once

#include "cli/options.h"
#include "runtime/runtime.h"

bool requests_is_in(const struct usdt_request *request, const struct binary *binary);
/* Whether the binary has any of them. */
bool requests_concern(const struct options *options, const struct binary *binary);
void requests_plan(const struct options *options, struct plan *plan);
/* As a runtime's `record`, with the options for a layout. */
void requests_record(const struct instance *instance, const struct tally *tally);

/* Says which of a request's probes a process lacks, and names those most like it. */
int requests_explain(const struct usdt_request *request, pid_t pid, struct error *error);
