/* Bytes allocated: those of the live threads, plus the JVM's sum for threads that have ended. */
#include <errno.h>

#include "runtime/jvm/jvm.h"

#define ATTEMPTS 8

static const char *obstacle(const struct jvm_layout *layout)
{
    if (!threads_can_walk(&layout->vm))
        return jvm_unknown_layout;
    if (layout->symbols.of[SYMBOL_EXITED_BYTES].address)
        return nullptr;
    return layout->symbols.classes.count
               ? "this JDK forgets what ended threads allocated; updates since 2024 keep it"
               : jvm_stripped;
}

void allocation_plan(struct plan *plan, const struct jvm_layout *layout)
{
    if (obstacle(layout))
        plan_lacks(plan, METRIC_HEAP_ALLOCATED_BYTES, obstacle(layout));
    else
        plan_memory_gives(plan, METRIC_HEAP_ALLOCATED_BYTES, "each thread's own count");
}

/*
 * A thread that ends during the walk may be counted twice, or its freed memory read. A walk that
 * fails, as it may in what is left of an ended process, still gives a lower bound.
 */
static int read_allocated(const struct instance *instance, uint64_t *bytes)
{
    const struct jvm_layout *layout = instance->layout;
    struct jvm_state *state = instance->state;
    struct memory *memory = instance->memory;
    uint64_t exited = memory_bias(memory) + layout->symbols.of[SYMBOL_EXITED_BYTES].address;
    uint64_t before;
    uint64_t after;
    struct threads threads;

    *bytes = 0;
    if (!memory_u64(memory, exited, &before))
        return -EAGAIN;

    uint64_t known = threads_revisit(&layout->vm, memory, &state->threads);
    int status = threads_walk(&layout->vm, memory, &threads);

    if (!memory_u64(memory, exited, &after) || after != before)
        return -EAGAIN;
    if (status == 0)
        state->threads = threads;
    *bytes = before + (status == 0 ? threads.allocated : known);
    return status;
}

bool allocation_sample(const struct instance *instance)
{
    struct jvm_state *state = instance->state;
    uint64_t bytes = 0;
    int status = -EAGAIN;

    if (obstacle(instance->layout))
        return true;
    for (int i = 0; i < ATTEMPTS && status == -EAGAIN; i++)
        status = read_allocated(instance, &bytes);

    if (status == -E2BIG) {
        jvm_lacks(instance, "the JVM's list of threads loops, or has over 65,536",
                  METRIC_HEAP_ALLOCATED_BYTES);
        return true;
    }
    /* A lower bound will not do for the baseline. */
    state->has_walked |= status == 0;
    if (!state->has_walked)
        return false;

    /* What one sample misses the next makes up, but a total that fell would pass for a reset. */
    if (bytes > state->allocated)
        state->allocated = bytes;
    sink_total(instance->sink, METRIC_HEAP_ALLOCATED_BYTES, nullptr, state->allocated);
    if (status < 0 && memory_is_gone(instance->memory))
        sink_mark_estimated(instance->sink, METRIC_HEAP_ALLOCATED_BYTES);
    return true;
}
