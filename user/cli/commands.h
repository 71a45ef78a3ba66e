/* The commands that only print. Each writes to standard output. */
#pragma once

#include "cli/options.h"

void command_help(void);
void command_version(void);
int command_metrics(const struct options *options, struct error *error);
