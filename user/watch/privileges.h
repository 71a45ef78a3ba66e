/* The capabilities that jitstat needs, and giving up the rest. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Fails, naming what is missing, unless BPF programs can be loaded. */
int privileges_check(struct error *error);
/* Says why a process could not be read. Always fails. */
int privileges_explain(pid_t pid, struct error *error);
/* Keeps what attaching to further processes takes, and for a command what signalling it takes. */
void privileges_drop(bool perf_links, bool command);
