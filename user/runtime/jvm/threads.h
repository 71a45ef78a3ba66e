/* A walk over a running JVM's threads, which come and go meanwhile. */
#pragma once

#include "runtime/jvm/vmstructs.h"

#define THREADS_MAX 65536

bool threads_can_walk(const struct vmstructs *vm);

/*
 * The bytes that the live threads have allocated. Returns 0, -EAGAIN if the list changed under the
 * walk or cannot be read, or -E2BIG if it loops or is longer than THREADS_MAX.
 */
int threads_allocated(const struct vmstructs *vm, struct memory *memory, uint64_t *bytes);
