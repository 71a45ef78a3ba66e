/* Holds back what is written to a terminal's standard error, which would spoil the screen. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define MESSAGES_MAX 16

struct messages {
    int source;    /* readable when there is something to collect; -1 if nothing is held back */
    int terminal;  /* the real standard error */
    size_t count;  /* of all that came; the latest MESSAGES_MAX are kept */
    size_t length; /* of the line that is not complete yet */
    char lines[MESSAGES_MAX + 1][sizeof(struct error) + 16];
};

/* Leaves standard error alone unless it is a terminal. */
void messages_hold(struct messages *messages);
void messages_collect(struct messages *messages);
/* nullptr before the first. */
const char *messages_latest(const struct messages *messages);
/* Gives standard error back, and prints what was kept. */
void messages_release(struct messages *messages);
