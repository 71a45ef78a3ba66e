#include "probe/survey.h"

#include <errno.h>
#include <string.h>

#include <bpf/bpf.h>
#include <bpf/skel_internal.h>
#include <survey.skel.h>

#include "base/alloc.h"

/* In the order of bpf/survey.c. */
enum {
    FIND_LAYOUT,
    FIND_INODE,
    TWO_ARGUMENTS,
    PROGRAM_COUNT,
};

/* libbpf's loader program fills this in. */
struct survey {
    struct bpf_loader_ctx loader;
    struct bpf_map_desc answers;
    struct bpf_prog_desc programs[PROGRAM_COUNT];
    int exit_link; /* not the loader's */
};

/* The loader is made here, since one that bpftool makes fits only its own release of libbpf. */
static int load(struct survey *survey)
{
    LIBBPF_OPTS(gen_loader_opts, made);
    struct survey_bpf *bpf = survey_bpf__open();
    int status =
        bpf ? bpf_object__gen_loader(bpf->obj, &made) ?: bpf_object__load(bpf->obj) : -errno;

    survey->loader.sz = sizeof(*survey);
    if (!status)
        status = bpf_load_and_run(&(struct bpf_load_and_run_opts){.ctx = &survey->loader,
                                                                  .data = made.data,
                                                                  .insns = made.insns,
                                                                  .data_sz = made.data_sz,
                                                                  .insns_sz = made.insns_sz});
    survey_bpf__destroy(bpf);
    return status;
}

static int ask(const struct survey *survey, int program, uint64_t argument,
               struct survey_bpf__bss *answers)
{
    LIBBPF_OPTS(bpf_test_run_opts, call, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

    return bpf_prog_test_run_opts(survey->programs[program].prog_fd, &call)
               ?: bpf_map_lookup_elem(survey->answers.map_fd, &(int){}, answers);
}

int survey_open(struct survey **survey, struct kernel_layout *layout, struct error *error)
{
    struct survey_bpf__bss answers;

    *survey = alloc_new(struct survey);

    int status = load(*survey) ?: ask(*survey, FIND_LAYOUT, 0, &answers);

    if (status == -EPERM)
        return fail(error, EPERM,
                    "the kernel refuses BPF programs from this process; run it as root outside any "
                    "user namespace, and let its seccomp profile allow bpf()");
    if (status)
        return fail(error, ENOTSUP,
                    "this kernel cannot run jitstat's BPF programs (%s); it takes Linux 5.17 or "
                    "later with CONFIG_DEBUG_INFO_BTF",
                    strerror(-status));
    *layout = answers.layout;
    return 0;
}

void survey_close(struct survey *survey)
{
    if (survey && survey->answers.map_fd > 0) {
        close(survey->answers.map_fd);
        for (int i = 0; i < PROGRAM_COUNT; i++)
            close(survey->programs[i].prog_fd);
        if (survey->exit_link > 0)
            close(survey->exit_link);
    }
    free(survey);
}

/* The link is kept: once a tracepoint loses its last, the next attach waits for a grace period. */
bool survey_exit_is_late(struct survey *survey)
{
    survey->exit_link =
        bpf_raw_tracepoint_open("sched_process_exit", survey->programs[TWO_ARGUMENTS].prog_fd);
    return survey->exit_link < 0;
}

uint64_t survey_inode(const struct survey *survey, const void *address)
{
    struct survey_bpf__bss answers;

    return ask(survey, FIND_INODE, (uintptr_t)address, &answers) ? 0 : answers.inode;
}
