#pragma once

#include "runtime/python/cpython.h"

/*
 * Times each collection as HOOK_COLLECTION. Returns how, for `jitstat doctor`, or nullptr with
 * nothing added. `with_freed` asks for HOOK_FREED as well, and is cleared if that cannot be had.
 */
const char *collector_plan(struct plan *plan, const struct python_build *build, bool *with_freed);
