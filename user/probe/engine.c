/* Opens and closes the engine, and its sampler. */
#include <errno.h>
#include <libelf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/closer.h"
#include "probe/internal.h"

/* Prime, so that it keeps step with no timer of the target's. */
#define SAMPLES_PER_SECOND 499

static_assert(GROUP_COUNT <= GROUPS_MAX, "an account has a cost for each group");
static_assert(GROUP_USDT == GROUPS_OF_RUNTIMES, "the groups of runtimes come first");

static int start_sampler(struct engine *engine, struct error *error)
{
    struct perf_event_attr timer = {
        .size = sizeof(timer),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_freq = SAMPLES_PER_SECOND,
        .freq = 1,
        .exclude_idle = 1,
    };

    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        struct bpf_link *link =
            fd < 0 ? nullptr
                   : bpf_program__attach_perf_event(engine->tracepoints->progs.on_sample, fd);

        if (link)
            *vector_push(&engine->samplers) = link;
        else if (errno != ENODEV) /* which says that the CPU is offline */
            return fail(error, errno, "cannot sample CPU %d: %s; leave out --cpu-share", cpu,
                        strerror(errno));
    }
    return 0;
}

int engine_open(const struct engine_options *options, struct engine **engine, struct error *error)
{
    if (!getenv("JITSTAT_DEBUG"))
        libbpf_set_print(nullptr);
    *engine = alloc_new(struct engine);
    (*engine)->closer = closer_new();

    int status = engine_load(*engine, options, error);

    if (!status && options->sampler)
        status = start_sampler(*engine, error);
    if (status < 0) {
        engine_close(*engine);
        *engine = nullptr;
    }
    return status;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    vector_each(link, &engine->samplers)
        bpf_link__destroy(*link);
    vector_free(&engine->samplers);
    engine_unload(engine);
    closer_free(engine->closer);
    free(engine);
}

const struct engine_facts *engine_facts(const struct engine *engine)
{
    return &engine->facts;
}

struct board *engine_board(const struct engine *engine)
{
    return engine->board;
}

uint64_t engine_inode(const struct engine *engine, const struct binary *binary)
{
    return survey_inode(engine->survey, elf_rawfile(binary_elf(binary), nullptr));
}
