/* The command of `jitstat -- COMMAND`. */
#pragma once

#include <signal.h>

#include "base/error.h"

/* A zeroed one has no command. */
struct launch {
    pid_t pid;
    char *path; /* of the program, as far as that can be told beforehand; may be nullptr */
    int go;
    bool released;
    bool ended;
    int status; /* as a shell gives it */
};

/* Forks a child that waits. It must come before jitstat changes its signals or limits. */
int launch_prepare(struct launch *launch, char **command, struct error *error);
/* Lets it run the command. */
void launch_release(struct launch *launch);
/* Whether it has ended by now. */
bool launch_reap(struct launch *launch);
/* Whether it could not be run, which it has then said. */
bool launch_failed(const struct launch *launch);
/* A child that was never released ends without running anything. */
void launch_free(struct launch *launch);
