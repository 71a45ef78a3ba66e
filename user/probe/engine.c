/* Loads the programs, and attaches those that belong to no binary. */
#include <errno.h>
#include <libelf.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/closer.h"
#include "probe/internal.h"
#include "probe/uprobe.h"

#define SLOW_RING_BYTES (1 << 20)
#define PER_CPU_VALUES_MAX 32768
/* Prime, so that it keeps step with no timer of the target's. */
#define SAMPLES_PER_SECOND 499

_Static_assert(GROUP_COUNT <= GROUPS_MAX, "an account has a cost for each group");
_Static_assert(GROUP_USDT == GROUPS_OF_RUNTIMES, "the groups of runtimes come first");

static void size_tallies(struct probes_bpf *bpf, const struct engine_options *options)
{
    uint32_t affordable = PER_CPU_VALUES_MAX / libbpf_num_possible_cpus() + 1;
    uint32_t tallies = options->tallies_max ?: affordable < TALLIES_MAX ? affordable : TALLIES_MAX;

    bpf_map__set_max_entries(bpf->maps.tallies_0, tallies);
    bpf_map__set_max_entries(bpf->maps.tallies_1, tallies);
    bpf_map__set_max_entries(bpf->maps.spill_0, options->tallies_max ?: SPILL_MAX);
    bpf_map__set_max_entries(bpf->maps.spill_1, options->tallies_max ?: SPILL_MAX);
}

static int load(struct engine *engine, const struct engine_options *options,
                const struct kernel_layout *layout)
{
    struct probes_bpf *bpf = engine->bpf = probes_bpf__open();

    if (!bpf)
        return -errno;
    bpf->rodata->settings = (struct settings){
        .kernel = *layout,
        .slow = options->slow,
        .quantum = options->quantum,
        .follow_forks = options->follow_forks,
        .every_exec = options->every_exec,
    };
    if (options->slow != UINT64_MAX)
        bpf_map__set_max_entries(bpf->maps.slow_events, SLOW_RING_BYTES);
    size_tallies(bpf, options);
    if (engine->facts.multi_links)
        bpf_program__set_expected_attach_type(bpf->progs.on_hit, ATTACH_UPROBE_MULTI);
    bpf_program__set_autoload(bpf->progs.on_sample, options->sampler);
    bpf_program__set_autoload(bpf->progs.on_signal, engine->facts.late_exit);
    bpf_program__set_autoattach(bpf->progs.before_exec, false);

    int status = probes_bpf__load(bpf) ?: rings_open(engine) ?: probes_bpf__attach(bpf);

    /* Older kernels lack this one, and a probe in the C library stands in. */
    if (!status)
        bpf->links.before_exec = bpf_program__attach(bpf->progs.before_exec);
    return status;
}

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
            fd < 0 ? NULL : bpf_program__attach_perf_event(engine->bpf->progs.on_sample, fd);

        if (link)
            *vector_push(&engine->samplers) = link;
        else if (errno != ENODEV) /* which says that the CPU is offline */
            return fail(error, errno, "cannot sample CPU %d: %s; leave out --cpu-share", cpu,
                        strerror(errno));
    }
    return 0;
}

static int start(struct engine *engine, const struct engine_options *options, struct error *error)
{
    struct kernel_layout layout;
    int status = survey_open(&engine->survey, &layout, error);

    if (status < 0)
        return status;
    engine->facts.late_exit = survey_exit_is_late(engine->survey);
    engine->facts.multi_links = !options->perf_links && uprobe_multi_works();
    if (!engine->facts.multi_links && uprobe_event_type() < 0)
        return fail(error, ENOTSUP,
                    "this kernel has no uprobes; it must be built with CONFIG_UPROBE_EVENTS, and "
                    "/sys must be mounted");

    status = load(engine, options, &layout);
    if (status < 0)
        return fail(
            error, -status,
            "the kernel did not accept jitstat's BPF programs: %s; JITSTAT_DEBUG=1 shows why",
            strerror(-status));
    return options->sampler ? start_sampler(engine, error) : 0;
}

int engine_open(const struct engine_options *options, struct engine **engine, struct error *error)
{
    if (!getenv("JITSTAT_DEBUG"))
        libbpf_set_print(NULL);
    *engine = alloc_new(struct engine);
    (*engine)->closer = closer_new();

    int status = start(*engine, options, error);

    if (status < 0) {
        engine_close(*engine);
        *engine = NULL;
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
    ring_buffer__free(engine->notices);
    ring_buffer__free(engine->slow);
    probes_bpf__destroy(engine->bpf);
    survey_close(engine->survey);
    closer_free(engine->closer);
    free(engine);
}

const struct engine_facts *engine_facts(const struct engine *engine)
{
    return &engine->facts;
}

struct board *engine_board(const struct engine *engine)
{
    return &engine->bpf->bss->board;
}

uint64_t engine_inode(const struct engine *engine, const struct binary *binary)
{
    return survey_inode(engine->survey, elf_rawfile(binary_elf(binary), NULL));
}
