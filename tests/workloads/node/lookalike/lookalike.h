/*
 * A few functions with the names and the shape of V8's, but with fields where no V8 has them.
 * Every Node that conda-forge has was built in one way; this can be built in all the others.
 */
#pragma once

#include <stdint.h>

#define INTERNAL(name) __asm__("_ZN2v88internal" name)

struct tracer {
    char other[200];
    uint64_t size_after;
    uint64_t *heap;
    uint64_t size_before;
};

struct job {
    char other[40];
    int64_t prepare, execute, finalize;
};

struct deopt_info {
    uint64_t position;
    uint32_t id;
    uint8_t reason;
    uint64_t node;
};

uint64_t size_of_objects(const uint64_t *heap) INTERNAL("4Heap13SizeOfObjectsEv");
int64_t microseconds(const int64_t *time) __asm__("_ZNK2v84base9TimeDelta14InMicrosecondsEv");
struct deopt_info deopt_info(int code) INTERNAL("11Deoptimizer12GetDeoptInfoEm");
const char *reason_name(uint8_t reason)
    INTERNAL("24DeoptimizeReasonToStringENS0_16DeoptimizeReasonE");

void collect(struct tracer *tracer, int collector, int cause) INTERNAL(
    "4Heap24PerformGarbageCollectionENS0_16GarbageCollectorENS0_23GarbageCollectionReasonE");
void start_in_safepoint(struct tracer *tracer) INTERNAL("8GCTracer16StartInSafepointEv");
void stop_in_safepoint(struct tracer *tracer) INTERNAL("8GCTracer15StopInSafepointEv");
uint64_t stop_pause(struct tracer *tracer) INTERNAL("8GCTracer19StopObservablePauseEv");
int64_t job_stats(const struct job *job) __asm__(
    "_ZNK2v88internal22TurbofanCompilationJob22RecordCompilationStatsEv");
int new_deoptimizer(int code, uint8_t kind) INTERNAL("11Deoptimizer3NewEmNS0_14DeoptimizeKindE");
const char *notify_deoptimized(int code) INTERNAL("25Runtime_NotifyDeoptimizedEv");
void node_version(const uint32_t **version) __asm__("napi_get_node_version");
