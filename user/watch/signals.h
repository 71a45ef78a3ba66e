/* The signals that jitstat answers to, read from a descriptor. */
#pragma once

#include "watch/launch.h"

enum wish {
    WISH_NONE,
    WISH_STOP,
    WISH_TOTALS,
};

/* Blocks them, so it must come before any thread is started. */
int signals_open(const struct launch *launch);
/* Waits for one. With a command, most are passed on to it, and its end is the wish to stop. */
enum wish signals_read(int fd, struct launch *launch);
