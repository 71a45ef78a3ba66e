#pragma once

#include "runtime/python/cpython.h"

/*
 * Times each collection as HOOK_COLLECTION and, if `with_freed`, counts its objects as HOOK_FREED.
 * Returns how, for `jitstat doctor`, or NULL with nothing added.
 */
const char *collector_plan(struct plan *plan, const struct python_build *build, bool with_freed);
