/* Drives the outputs that a command line asks for with made-up processes, and reads the result. */
#pragma once

#include "output/output.h"

#define RIG_PROCESSES 4

struct rig_process {
    struct subject subject;
    struct values delta;
    struct values total;
    struct findings findings;
    uint64_t watched;
    bool live;
    bool ended; /* set it to make the next report the last */
};

struct rig {
    struct options options;
    struct event_base *loop;
    struct outputs *outputs;
    struct rig_process processes[RIG_PROCESSES];
    uint64_t time; /* begins at 2023-11-14T22:13:20Z */
    uint64_t ids;
    char path[32];
    char *words;
    char *argv[32];
};

/* The last word of `arguments` is -o or --trace: the rig adds the file. */
void rig_open(struct rig *rig, const char *arguments);
/* Fills a free place with a process, which rig_attach() announces. */
struct rig_process *rig_add(struct rig *rig, const char *runtime, pid_t pid, pid_t parent);
void rig_attach(struct rig *rig, const struct rig_process *process);
/* Reports one second with each live process's delta, and empties those. */
void rig_tick(struct rig *rig);
void rig_totals(struct rig *rig);
void rig_stall(struct rig *rig, const struct stall *stall);
/* Ends every process with one more tick, and returns all that was written. */
char *rig_close(struct rig *rig);

void values_time(struct values *values, int metric, const char *label, uint64_t duration);
