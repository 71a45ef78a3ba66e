/* What /proc says of processes. Functions that can fail return a negative errno. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "base/error.h"

/* The most that is read of one file. */
#define PROC_FILE_MAX (64 << 20)

typedef VECTOR(pid_t) pid_list;

struct proc_stat {
    pid_t parent;
    uint64_t created; /* since the epoch */
    uint64_t size;    /* of its address space */
    bool exiting;
    bool kernel_thread;
};

/* A stretch of a file that is mapped as code. */
struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    const char *path; /* as the target names it: for messages, never to be opened */
};

typedef VECTOR(struct mapping) mapping_list;

/* Finds the procfs of jitstat's own PID namespace. It must come before the rest. */
int proc_init(struct error *error);

/* Opens a file in a process's folder. */
int proc_open(pid_t pid, const char *name, int flags);
/* A whole file, with a NUL after it, for free(); nullptr with errno set. `size` may be nullptr. */
char *proc_read(pid_t pid, const char *name, size_t *size);

int proc_stat(pid_t pid, struct proc_stat *stat);
/* The process that a thread belongs to. */
pid_t proc_thread_group(pid_t tid);
/* A clock that advances whenever the process runs. */
clockid_t proc_cpu_clock(pid_t pid);
/* Each of these appends. */
void proc_list(pid_list *pids);
void proc_children(pid_t pid, pid_list *pids);

/* The parsers, which may write to `text`. Mappings point into it. */
bool proc_parse_stat(char *text, struct proc_stat *stat);
void proc_parse_maps(char *text, mapping_list *mappings);
