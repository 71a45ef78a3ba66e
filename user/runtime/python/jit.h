/* The tracing JIT of CPython 3.13 and later. */
#pragma once

#include "runtime/python/cpython.h"

void python_jit_plan(struct plan *plan, const struct python_build *build);
/* For the tallies of HOOK_COMPILE and HOOK_INVALIDATE. */
void python_jit_record(struct sink *sink, const struct tally *tally);
