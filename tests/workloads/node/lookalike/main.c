/* For each line of input: one full collection, one compilation and one eager deoptimisation. */
#include <inttypes.h>
#include <stdio.h>

#include "lookalike.h"

__attribute__((noinline, weak)) void collect(struct tracer *tracer, int collector, int cause)
{
    start_in_safepoint(tracer);
    *tracer->heap /= collector + cause;
    stop_in_safepoint(tracer);
}

void start(void) __asm__("_ZN4node5StartEiPPc");
void start(void)
{
    const uint32_t *version;
    uint64_t heap = 123456789;
    struct tracer tracer = {.heap = &heap};
    struct job job = {.prepare = 7, .execute = 8000, .finalize = 90};
    char line[16];

    node_version(&version);
    printf("{\"version\": \"%u.%u.%u\"}\n", version[0], version[1], version[2]);
    while (fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
        collect(&tracer, 1, 2);
        printf("{\"freed\": %" PRIu64 ", \"microseconds\": %" PRId64 ", \"reason\": \"%s\"}\n",
               stop_pause(&tracer), job_stats(&job), notify_deoptimized(new_deoptimizer(2, 0)));
    }
}

int main(void)
{
    start();
}
