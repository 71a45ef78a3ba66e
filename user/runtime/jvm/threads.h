/* A walk over a running JVM's threads, which come and go meanwhile. */
#pragma once

#include "runtime/jvm/vmstructs.h"

#define THREADS_MAX 65536
/* About as many as the kernel's copy of an ended process has room for. */
#define THREADS_KEPT 32

struct threads {
    uint64_t allocated; /* by all of them, in bytes */
    size_t kept;
    struct kept_thread {
        uint64_t address;
        uint32_t status; /* it changes when the thread ends */
    } first[THREADS_KEPT];
};

bool threads_can_walk(const struct vmstructs *vm);

/*
 * Returns 0, -EAGAIN if the list changed under the walk or cannot be read, or -E2BIG if it loops or
 * is longer than THREADS_MAX.
 */
int threads_walk(const struct vmstructs *vm, struct memory *memory, struct threads *threads);

/* What the threads kept from an earlier walk have allocated by now, if they are still alive. */
uint64_t threads_revisit(const struct vmstructs *vm, struct memory *memory,
                         const struct threads *threads);
