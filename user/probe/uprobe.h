/* The two ways in which a kernel attaches a program to places in a file. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 and the headers of Linux 6.1 do not know. */
#define ATTACH_UPROBE_MULTI 48

struct uprobes {
    int program;
    const char *path;
    pid_t pid; /* 0 for every process that maps the file */
    uint32_t count;
    const uint64_t *offsets;
    const uint64_t *semaphores;
    const uint64_t *cookies;
};

/* Loads a program that does nothing. */
int uprobe_load_empty(int attach_type);
/* Whether uprobe_multi is there, with a PID filter that takes in all threads. */
bool uprobe_multi_works(void);
/* The perf event type of uprobes, or a negative errno. */
int uprobe_event_type(void);

/* Each returns a descriptor that holds the probes in place, or a negative errno. */
int uprobe_attach_multi(const struct uprobes *uprobes);
int uprobe_attach_one(const struct uprobes *uprobes, uint32_t index);
