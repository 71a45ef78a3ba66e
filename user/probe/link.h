/* Puts the sites of a plan into the kernel, and attaches them a group at a time. */
#pragma once

#include "probe/engine.h"

/* One place in the file, and the first of the sites that run there. */
struct trap {
    uint64_t address;
    uint64_t offset;
    uint64_t semaphore;
    uint32_t site;
};

struct loaded_plan {
    struct engine *engine;
    const struct binary *binary;
    uint32_t image;
    uint32_t site_count;
    VECTOR(struct trap) traps[GROUP_COUNT];
};

/* One group of a plan in one process, or in all. Its hits count while its gate is open. */
struct link {
    const struct loaded_plan *plan;
    enum group group;
    pid_t pid; /* 0 for every process that maps the file */
    uint32_t gate;
    VECTOR(int) fds;
};

/* Call loaded_plan_free() either way. */
int loaded_plan_init(struct loaded_plan *loaded, struct engine *engine, const struct plan *plan);
void loaded_plan_free(struct loaded_plan *loaded);
/* While a process has links of its own, it ignores the file-wide ones. */
void loaded_plan_set_own(const struct loaded_plan *loaded, pid_t pid, bool own);

/* Makes a detached link, which must not move. -EMFILE if there are GATES_MAX already. */
int link_init(struct link *link, const struct loaded_plan *plan, enum group group, pid_t pid);
void link_free(struct link *link);
/* The link whose hits a tally holds. nullptr if it has been freed, or for the sampler. */
struct link *link_of(const struct engine *engine, uint32_t gate);

/* Puts the probes in place, and then opens the gate. */
int link_attach(struct link *link);
/* Shuts the gate, and has the probes taken out in the background. */
void link_detach(struct link *link);
/* It must not be attached again until this is over, or a hit would count twice. */
bool link_is_detaching(const struct link *link);
