/* The values that options take. Each parser returns -EINVAL with a line that names the option. */
#pragma once

#include "cli/options.h"

/* Seconds, or a number with one of ns, us, ms, s, m and h. */
int argument_time(const char *option, const char *text, uint64_t least, uint64_t *time,
                  struct error *error);
int argument_count(const char *text, uint64_t *count, struct error *error);
int argument_budget(const char *text, double *budget, struct error *error);
int argument_pattern(const char *text, struct error *error);
/* These add to the options, unless the value is there already. */
int argument_pid(const char *text, struct options *options, struct error *error);
int argument_usdt(const char *text, struct options *options, struct error *error);

bool argument_is_digits(const char *text);
void usdt_request_free(struct usdt_request *request);
