/* The BPF programs and their maps. It knows sites and processes, and nothing of runtimes. */
#pragma once

#include "maps.h"
#include "probe/plan.h"
#include "probe/tally.h"
#include "target/memory.h"

struct engine;

struct engine_options {
    uint64_t slow;    /* durations from this long are also sent one by one */
    uint64_t quantum; /* the cost that each NOTICE_SPENT stands for; 0 for none */
    bool follow_forks;
    bool every_exec; /* NOTICE_EXEC for processes that are not watched too */
    bool sampler;
    bool perf_links;      /* as on a kernel without uprobe_multi */
    uint32_t tallies_max; /* of each tally map; 0 for their usual sizes */
};

struct engine_facts {
    bool multi_links;
    bool late_exit; /* the kernel reports an exit only after the process's memory has gone */
};

/* A tally as the kernel keys it. Its `pid` and `group` are for the caller to fill in. */
struct keyed_tally {
    struct tally tally;
    uint32_t life;
    uint32_t gate;
};

typedef VECTOR(struct keyed_tally) tally_list;
typedef VECTOR(struct notice) notice_list;
typedef VECTOR(struct life) life_list;

int engine_open(const struct engine_options *options, struct engine **engine, struct error *error);
/* Waits until the kernel has let go of every link that was closed. */
void engine_close(struct engine *engine);

const struct engine_facts *engine_facts(const struct engine *engine);
struct board *engine_board(const struct engine *engine);
/* Equal for two binaries exactly if they are one file to uprobes, as overlay mounts can share. */
uint64_t engine_inode(const struct engine *engine, const struct binary *binary);

/* Counts hits in a process, and follows it from now on. -EEXIST if it is followed already. */
int engine_watch(struct engine *engine, pid_t pid, uint32_t *life);
void engine_unwatch(struct engine *engine, pid_t pid);
bool engine_find(const struct engine *engine, pid_t pid, struct life *life);
uint64_t account_cost(const struct account *account);
void engine_list(const struct engine *engine, life_list *lives);

/* Says what to copy when the life forks or ends. */
void engine_set_recipe(struct engine *engine, uint32_t life, const struct recipe *recipe);
/* Moves the copy that was made at a moment, if any, into `chunks`. */
void engine_take_snapshot(struct engine *engine, uint32_t life, enum moment moment,
                          chunk_list *chunks);
/* Has the timer samples of a life run a site. */
void engine_set_sampler(struct engine *engine, uint32_t life, const struct site *site,
                        uint64_t bias);
/* Deletes the recipe, the copies and the sampler of a life that has ended. */
void engine_forget(struct engine *engine, uint32_t life);

/* Readable when there are notices. */
int engine_notice_fd(const struct engine *engine);
/* Each of these appends. */
void engine_take_notices(struct engine *engine, notice_list *notices);
void engine_take_slow(struct engine *engine, tally_list *events);
/* Reads and zeroes everything counted so far, in order of time. */
void engine_drain(struct engine *engine, tally_list *tallies);
/* Deletes the spans of threads and processes that have gone, if enough may have gathered. */
void engine_sweep(struct engine *engine);
