/*
 * Asks the kernel about itself. This is the only code that needs its types, and it is loaded so
 * that the kernel does the relocations: parsing its BTF in libbpf would take longer, and more
 * memory, than all the rest of jitstat.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct signal_struct {
    struct {
        int counter;
    } live;
};

struct task_struct {
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct signal_struct *signal;
};

struct file {
    struct inode *f_inode;
};

struct vm_area_struct {
    struct file *vm_file;
};
#pragma clang attribute pop

#define OFFSET(type, field) __builtin_preserve_field_info(((type *)0)->field, BPF_FIELD_BYTE_OFFSET)

struct kernel_layout layout;
__u64 inode;

SEC("raw_tp")
int find_layout([[maybe_unused]] void *unused)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 level = BPF_CORE_READ(pid, level);
    __u32 number = OFFSET(struct pid, numbers) + level * bpf_core_type_size(struct upid);

    layout = (struct kernel_layout){
        .task_mm = OFFSET(struct task_struct, mm),
        .task_signal = OFFSET(struct task_struct, signal),
        .task_leader = OFFSET(struct task_struct, group_leader),
        .task_pid = OFFSET(struct task_struct, thread_pid),
        .signal_live = OFFSET(struct signal_struct, live),
        .pid_level = OFFSET(struct pid, level),
        .pid_number = number + OFFSET(struct upid, nr),
        .pid_namespace = number + OFFSET(struct upid, ns),
        .own_level = level,
    };
    bpf_probe_read_kernel(&layout.own_namespace, sizeof(layout.own_namespace),
                          (char *)pid + layout.pid_namespace);
    return 0;
}

static long note_inode([[maybe_unused]] struct task_struct *task, struct vm_area_struct *area,
                       [[maybe_unused]] void *unused)
{
    inode = (__u64)BPF_CORE_READ(area, vm_file, f_inode);
    return 0;
}

/* The inode behind an address in the caller: on overlayfs the real one, which uprobes go by. */
SEC("raw_tp")
int find_inode(struct bpf_raw_tracepoint_args *call)
{
    inode = 0;
    bpf_find_vma(bpf_get_current_task_btf(), call->args[0], note_inode, nullptr, 0);
    return 0;
}

/* It attaches to sched_process_exit only where that has a second argument, and so comes early. */
SEC("raw_tp")
int two_arguments(struct bpf_raw_tracepoint_args *event)
{
    return (int)event->args[1];
}
