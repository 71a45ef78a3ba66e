/*
 * Puts the maps and programs into the kernel. Making the maps and verifying the programs are most
 * of the time to attach, so two threads share each. libbpf loads an object's programs in turn, so
 * the object is opened twice: once for the probes, and once for the tracepoints.
 */
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "probe/internal.h"
#include "probe/uprobe.h"

#define SLOW_RING_BYTES (1 << 20)
#define PER_CPU_VALUES_MAX 32768

struct job {
    int (*work)(struct job *job);
    struct engine *engine;
    int next_map;
    int status;
    pthread_t thread;
    bool is_apart;
};

static void *run(void *context)
{
    struct job *job = context;

    job->status = job->work(job);
    return nullptr;
}

static void job_start(struct job *job)
{
    job->is_apart = pthread_create(&job->thread, nullptr, run, job) == 0;
    if (!job->is_apart)
        run(job);
}

static int job_finish(struct job *job)
{
    if (job->is_apart)
        pthread_join(job->thread, nullptr);
    return job->status;
}

static void size_maps(struct probes_bpf *bpf, const struct engine_options *options)
{
    uint32_t affordable = PER_CPU_VALUES_MAX / libbpf_num_possible_cpus() + 1;
    uint32_t tallies = options->tallies_max ?: affordable < TALLIES_MAX ? affordable : TALLIES_MAX;

    bpf_map__set_max_entries(bpf->maps.tallies_0, tallies);
    bpf_map__set_max_entries(bpf->maps.tallies_1, tallies);
    bpf_map__set_max_entries(bpf->maps.spill_0, options->tallies_max ?: SPILL_MAX);
    bpf_map__set_max_entries(bpf->maps.spill_1, options->tallies_max ?: SPILL_MAX);
    if (options->slow != UINT64_MAX)
        bpf_map__set_max_entries(bpf->maps.slow_events, SLOW_RING_BYTES);
}

static int make_map(struct bpf_map *map, struct bpf_map *twin)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = bpf_map__map_flags(map));
    auto_close int fd =
        bpf_map_create(bpf_map__type(map), bpf_map__name(map), bpf_map__key_size(map),
                       bpf_map__value_size(map), bpf_map__max_entries(map), &options);

    return fd < 0 ? fd : bpf_map__reuse_fd(map, fd) ?: bpf_map__reuse_fd(twin, fd);
}

/* Either thread takes the next map. The settings are left to libbpf, a copy for each object. */
static int make_maps(struct job *job)
{
    const struct probes_bpf *probes = job->engine->bpf;
    const struct bpf_object_skeleton *ours = probes->skeleton;
    const struct bpf_object_skeleton *twins = job->engine->tracepoints->skeleton;
    int status = 0;

    for (int i; !status &&
                (i = __atomic_fetch_add(&job->next_map, 1, __ATOMIC_RELAXED)) < ours->map_cnt;) {
        if (*ours->maps[i].map != probes->maps.rodata)
            status = make_map(*ours->maps[i].map, *twins->maps[i].map);
    }
    return status;
}

static void choose_programs(struct engine *engine, const struct engine_options *options)
{
    struct probes_bpf *probes = engine->bpf;
    struct probes_bpf *tracepoints = engine->tracepoints;
    struct bpf_program *program;

    bpf_object__for_each_program(program, probes->obj)
        bpf_program__set_autoload(program, program == probes->progs.on_hit);
    if (engine->facts.multi_links)
        bpf_program__set_expected_attach_type(probes->progs.on_hit, ATTACH_UPROBE_MULTI);
    bpf_program__set_autoload(tracepoints->progs.on_hit, false);
    bpf_program__set_autoload(tracepoints->progs.on_sample, options->sampler);
    bpf_program__set_autoload(tracepoints->progs.on_signal, engine->facts.late_exit);
    bpf_program__set_autoattach(tracepoints->progs.before_exec, false);
}

static int load_tracepoints(struct job *job)
{
    struct probes_bpf *bpf = job->engine->tracepoints;
    int status = probes_bpf__load(bpf) ?: probes_bpf__attach(bpf);

    /* Older kernels lack this one, and a probe in the C library stands in. */
    if (!status)
        bpf->links.before_exec = bpf_program__attach(bpf->progs.before_exec);
    return status;
}

static int load_programs(struct engine *engine, const struct engine_options *options,
                         const struct kernel_layout *layout)
{
    struct job job = {.work = load_tracepoints, .engine = engine};

    engine->bpf->rodata->settings = engine->tracepoints->rodata->settings = (struct settings){
        .kernel = *layout,
        .slow = options->slow,
        .quantum = options->quantum,
        .follow_forks = options->follow_forks,
        .every_exec = options->every_exec,
    };
    choose_programs(engine, options);
    job_start(&job);

    int status = probes_bpf__load(engine->bpf);

    return job_finish(&job) ?: status;
}

/* Not every libbpf maps the memory of a map that it did not make. */
static int map_board(struct engine *engine)
{
    void *board = mmap(nullptr, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED,
                       engine_map(engine, bss), 0);

    if (board == MAP_FAILED)
        return -errno;
    engine->board = board;
    return 0;
}

static int survey(struct engine *engine, const struct engine_options *options,
                  struct kernel_layout *layout, struct error *error)
{
    int status = survey_open(&engine->survey, layout, error);

    if (status < 0)
        return status;
    engine->facts.late_exit = survey_exit_is_late(engine->survey);
    engine->facts.multi_links = !options->perf_links && uprobe_multi_works();
    if (!engine->facts.multi_links && uprobe_event_type() < 0)
        return fail(error, ENOTSUP,
                    "this kernel has no uprobes; it must be built with CONFIG_UPROBE_EVENTS, and "
                    "/sys must be mounted");
    return 0;
}

int engine_load(struct engine *engine, const struct engine_options *options, struct error *error)
{
    struct job job = {.work = make_maps, .engine = engine};
    struct kernel_layout layout;

    engine->bpf = must(probes_bpf__open());
    engine->tracepoints = must(probes_bpf__open());
    size_maps(engine->bpf, options);
    job_start(&job);

    int unfit = survey(engine, options, &layout, error);
    int status = make_maps(&job);

    status = job_finish(&job) ?: status;
    if (unfit)
        return unfit;
    status = status ?: load_programs(engine, options, &layout) ?: map_board(engine)
                    ?: rings_open(engine);
    if (status < 0)
        return fail(
            error, -status,
            "the kernel did not accept jitstat's BPF programs: %s; JITSTAT_DEBUG=1 shows why",
            strerror(-status));
    return 0;
}

void engine_unload(struct engine *engine)
{
    ring_buffer__free(engine->notices);
    ring_buffer__free(engine->slow);
    if (engine->board)
        munmap(engine->board, sizeof(struct board));
    probes_bpf__destroy(engine->tracepoints);
    probes_bpf__destroy(engine->bpf);
    survey_close(engine->survey);
}
