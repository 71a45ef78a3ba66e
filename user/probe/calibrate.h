#pragma once

#include "probe/engine.h"

/*
 * Measures what a hit costs on this machine, by probing jitstat itself for about a millisecond,
 * and puts it on the engine's board. No process may be watched yet.
 */
int calibrate(struct engine *engine, struct error *error);
