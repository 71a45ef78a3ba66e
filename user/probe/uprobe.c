#include "probe/uprobe.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "base/alloc.h"

#define SEMAPHORE_SHIFT 32

/* The part of union bpf_attr that makes a uprobe_multi link. */
struct multi_link_attributes {
    uint32_t program;
    uint32_t target;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t semaphores;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    uint32_t pid;
    uint32_t padding;
};

int uprobe_attach_multi(const struct uprobes *uprobes)
{
    struct multi_link_attributes attributes = {
        .program = uprobes->program,
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)uprobes->path,
        .offsets = (uintptr_t)uprobes->offsets,
        .semaphores = (uintptr_t)uprobes->semaphores,
        .cookies = (uintptr_t)uprobes->cookies,
        .count = uprobes->count,
        .pid = uprobes->pid,
    };
    int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

    return fd < 0 ? -errno : fd;
}

int uprobe_load_empty(int attach_type)
{
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                       {.code = BPF_JMP | BPF_EXIT}};

    return bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", nothing, ARRAY_SIZE(nothing),
                         &options);
}

/*
 * Both requests fail, since / is no file to probe, and the errors tell. The change that mended the
 * PID filter also made a negative PID invalid.
 */
bool uprobe_multi_works(void)
{
    auto_close int program = uprobe_load_empty(ATTACH_UPROBE_MULTI);
    struct uprobes trial = {.program = program, .path = "/", .count = 1, .offsets = &(uint64_t){}};

    if (program < 0 || uprobe_attach_multi(&trial) != -EBADF)
        return false;
    trial.pid = -1;
    return uprobe_attach_multi(&trial) == -EINVAL;
}

int uprobe_event_type(void)
{
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    char text[16];

    if (!file)
        return -errno;

    int type = fgets(text, sizeof(text), file) ? (int)strtol(text, nullptr, 10) : -EIO;

    fclose(file);
    return type;
}

int uprobe_attach_one(const struct uprobes *uprobes, uint32_t index)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = uprobe_event_type(),
        .config = uprobes->semaphores[index] << SEMAPHORE_SHIFT,
        .uprobe_path = (uintptr_t)uprobes->path,
        .probe_offset = uprobes->offsets[index],
    };
    /* The program runs on every CPU, whichever one the event names. */
    auto_close int event = (int)syscall(SYS_perf_event_open, &attributes, uprobes->pid ?: -1,
                                        uprobes->pid ? -1 : 0, -1, PERF_FLAG_FD_CLOEXEC);
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = uprobes->cookies[index]);

    /* The link keeps the event alive. */
    return event < 0 ? -errno : bpf_link_create(uprobes->program, event, BPF_PERF_EVENT, &options);
}
