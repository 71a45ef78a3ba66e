/* The functions whose code jitstat studies. */
#include "lookalike.h"

void start_in_safepoint(struct tracer *tracer)
{
    tracer->size_before = size_of_objects(tracer->heap);
}

void stop_in_safepoint(struct tracer *tracer)
{
    tracer->size_after = size_of_objects(tracer->heap);
}

uint64_t stop_pause(struct tracer *tracer)
{
    return tracer->size_before - tracer->size_after;
}

int64_t job_stats(const struct job *job)
{
    return microseconds(&job->prepare) + microseconds(&job->execute) + microseconds(&job->finalize);
}

int new_deoptimizer(int code, uint8_t kind)
{
    return code + kind;
}

const char *notify_deoptimized(int code)
{
    return reason_name(deopt_info(code).reason);
}
