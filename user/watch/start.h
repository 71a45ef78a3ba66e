/* Attaches to what the user chose, or says why that cannot be done. */
#pragma once

#include "watch/family.h"

/* Whether each PID is that of a process. It needs no privileges. */
int start_check_pids(const struct selection *selection, struct error *error);
int start_pids(struct family *family, struct error *error);
/* Attaches to `first` and the processes after it. A failure with one is only said. */
void start_found(struct process *first);

/* What to say when nothing was ever measured. */
int start_explain_nothing(const struct options *options, struct error *error);
