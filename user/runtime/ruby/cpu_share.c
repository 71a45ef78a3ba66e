/* Where the CPU's time goes, from samples of the program counter. */
#include <stdio.h>
#include <string.h>

#include "runtime/ruby/ruby.h"

#define MAPPINGS_MAX (1 << 20)

enum {
    LABEL_PC,
    LABEL_DURING_GC,
};

enum place {
    PLACE_JIT,
    PLACE_INTERPRETER,
    PLACE_GC,
    PLACE_NATIVE,
    PLACE_KERNEL,
};

static const char *const place_names[] = {"jit", "interpreter", "gc", "native", "kernel"};

void cpu_share_plan(struct study *study)
{
    const struct ruby_layout *layout = study->layout;
    struct plan *plan = study->plan;

    if (!layout->heap.objspace.base || !layout->interpreter.code.end) {
        plan_lacks(plan, METRIC_CPU_SHARE, "this build's interpreter or collector was not found");
        return;
    }
    plan->has_sampler = true;
    plan->sampler = (struct site){
        .action = SITE_COUNT,
        .hook = HOOK_SAMPLE,
        .group = GROUP_SAMPLER,
        .label[LABEL_PC] = operand_register(register_pc),
        .label[LABEL_DURING_GC] = heap_during_gc(&layout->heap),
    };
    plan_probes_give(plan, GROUP_SAMPLER, METRIC_CPU_SHARE, "timer samples, with --cpu-share");
}

/*
 * Generated code is executable memory with no file behind it. A JIT makes some of its pages
 * writable or inaccessible for a while, so a region goes on through any such neighbours.
 */
static void read_jit_regions(pid_t pid, struct address_range regions[JIT_REGIONS_MAX])
{
    auto_free char *path = alloc_format("/proc/%d/maps", pid);
    char *line = nullptr;
    FILE *maps = fopen(path, "re");
    struct address_range found[JIT_REGIONS_MAX] = {};
    struct address_range run = {};
    size_t count = 0;
    size_t size = 0;
    bool is_code = false;

    if (!maps)
        return;
    for (int i = 0; i < MAPPINGS_MAX && getline(&line, &size, maps) > 0; i++) {
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = *rest ? strtoull(rest + 1, &rest, 16) : 0;
        const char *name = strpbrk(rest, "/[");

        if (name && strncmp(name, "[anon:", strlen("[anon:")) != 0)
            continue;
        if (start != run.end) {
            run.start = start;
            is_code = false;
        }
        run.end = end;
        if (!is_code && memchr(rest, 'x', strnlen(rest, strlen(" rwx"))) &&
            count < JIT_REGIONS_MAX) {
            is_code = true;
            count++;
        }
        if (is_code)
            found[count - 1] = run;
    }
    free(line);
    fclose(maps);

    /* A process that has ended has no mappings, but its last samples are still to come. */
    if (count)
        memcpy(regions, found, sizeof(found));
}

static enum place place_of(const struct instance *instance, const struct tally *tally)
{
    const struct ruby_layout *layout = instance->layout;
    struct ruby_state *state = instance->state;
    uint64_t pc = tally->label[LABEL_PC];

    if (tally->label[LABEL_DURING_GC] == 1)
        return PLACE_GC;
    if (!pc)
        return PLACE_KERNEL;
    if (range_has(layout->interpreter.code, pc - memory_bias(instance->memory)))
        return PLACE_INTERPRETER;
    if (!state->has_regions)
        read_jit_regions(tally->pid, state->jit_regions);
    state->has_regions = true;
    for (size_t i = 0; i < JIT_REGIONS_MAX; i++) {
        if (range_has(state->jit_regions[i], pc))
            return PLACE_JIT;
    }
    return PLACE_NATIVE;
}

void cpu_share_record(const struct instance *instance, const struct tally *tally)
{
    enum place place = place_of(instance, tally);

    for (size_t i = 0; i < ARRAY_SIZE(place_names); i++)
        sink_ratio(instance->sink, METRIC_CPU_SHARE, place_names[i], i == place ? tally->count : 0,
                   tally->count);
}
