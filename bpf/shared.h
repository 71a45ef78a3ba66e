/* What the programs share. The linker merges the weak definitions. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "maps.h"

/* Entries are allocated on use, so that an idle jitstat takes next to no kernel memory. */
#define HASH(kind, key_type, value_type, entries) \
    struct {                                      \
        __uint(type, kind);                       \
        __uint(map_flags, BPF_F_NO_PREALLOC);     \
        __uint(max_entries, entries);             \
        __type(key, key_type);                    \
        __type(value, value_type);                \
    }

#define RING(bytes)                         \
    struct {                                \
        __uint(type, BPF_MAP_TYPE_RINGBUF); \
        __uint(max_entries, bytes);         \
    }

__weak HASH(BPF_MAP_TYPE_HASH, __u32, struct life, LIVES_MAX)
lives SEC(".maps");
__weak RING(256 * 1024) notices SEC(".maps");

extern const volatile struct settings settings;
extern struct board board;

static __always_inline __u64 kernel_word(__u64 object, __u32 offset)
{
    __u64 word;

    bpf_probe_read_kernel(&word, sizeof(word), (void *)(object + offset));
    return word;
}

/* A task's id as jitstat sees it; 0 if it lives outside jitstat's PID namespace. */
static __always_inline __u32 task_id(__u64 task)
{
    __u64 pid = kernel_word(task, settings.kernel.task_pid);

    if ((__u32)kernel_word(pid, settings.kernel.pid_level) < settings.kernel.own_level ||
        kernel_word(pid, settings.kernel.pid_namespace) != settings.kernel.own_namespace)
        return 0;
    return (__u32)kernel_word(pid, settings.kernel.pid_number);
}

static __always_inline __u32 current_tid(void)
{
    if (!settings.kernel.own_level)
        return (__u32)bpf_get_current_pid_tgid();
    return task_id(bpf_get_current_task());
}

/* Here and below, `thread` is what bpf_get_current_pid_tgid() says. */
static __always_inline __u32 pid_of(__u64 thread)
{
    if (!settings.kernel.own_level)
        return thread >> 32;
    return task_id(kernel_word(bpf_get_current_task(), settings.kernel.task_leader));
}

static __always_inline struct life *life_of(__u64 thread)
{
    __u32 pid = pid_of(thread);

    return bpf_map_lookup_elem(&lives, &pid);
}

static __always_inline struct life *current_life(void)
{
    return life_of(bpf_get_current_pid_tgid());
}

/* A notice about a life, to be filled in and submitted; nullptr if the ring is full. */
static __always_inline struct notice *notice_new(enum notice_type type, const struct life *source)
{
    struct notice *notice = bpf_ringbuf_reserve(&notices, sizeof(*notice), 0);

    if (!notice) {
        __sync_fetch_and_add(&board.notices_lost, 1);
        return nullptr;
    }
    __builtin_memset(notice, 0, sizeof(*notice));
    notice->type = type;
    notice->time = bpf_ktime_get_ns();
    notice->source = *source;
    notice->pid = source->pid;
    return notice;
}

/* Copies the current task's memory, by the recipe of one life, as a moment of another. */
int snapshot_take(__u32 recipe_of, __u32 life, enum moment moment);
