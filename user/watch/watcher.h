#pragma once

#include "cli/options.h"

/*
 * Watches until there is a reason to stop. Returns the status of the command if there was one, or
 * else 0, or a negative errno, which is -EINVAL only for wrong usage.
 */
int watcher_run(const struct options *options, struct error *error);
