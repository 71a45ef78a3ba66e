/* One life of a watched process: its birth, the attention it gets, and its end. */
#pragma once

#include <uthash.h>

#include "watch/meter.h"

enum process_state {
    PROCESS_RUNNING,
    PROCESS_ENDED,    /* some of its tallies may still be in the kernel */
    PROCESS_FINISHED, /* only its last report is left */
};

struct process {
    struct scene *scene;
    uint32_t life;
    pid_t pid;
    uint32_t forked_from; /* the life of its parent, if it began as a copy of that under watch */
    enum process_state state;
    binding_list bindings;
    struct meter *meter; /* nullptr while it has nothing to measure, like a shell */
    struct credit credit;

    bool has_history;    /* what it maps now has been running unwatched */
    bool borrows_memory; /* its parent's, so its counters are not its own */
    bool replaced;       /* it ended by exec */
    bool look_again;
    bool refused;
    bool missed;   /* it has left the kernel's map, perhaps without notice */
    uint64_t born; /* as far as the watch goes */
    uint64_t ended;
    struct account account; /* at its end */
    uint64_t environ;
    uint64_t size;     /* of its address space, when its mappings were last read */
    uint64_t cpu_time; /* when it was last attended to */
    clockid_t cpu_clock;
    struct event *timer;
    UT_hash_handle hh;
};

struct process *process_new(struct scene *scene, uint32_t life, pid_t pid);
void process_free(struct process *process);

/* It began under watch. `parent` is nullptr if that is not known. */
void process_forked(struct process *process, const struct process *parent);
void process_execed(struct process *process, struct process *before, bool keeps_links);

/* Brings its counters and mappings up to date, if it has run or `always`. */
void process_attend(struct process *process, bool always);
void process_announce_soon(struct process *process);
void process_announce(struct process *process);
/* `account` is nullptr if it is not known. */
void process_end(struct process *process, const struct account *account, uint64_t time);
/* Takes its last figures, just after a drain, because jitstat is ending. */
void process_leave(struct process *process);
/* After its last tallies. */
void process_finish(struct process *process);
