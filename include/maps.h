/* The keys and values of the BPF maps: the contract between bpf/ and user/probe/. */
#pragma once

#include "site.h"

#define LIVES_MAX 32768
#define TALLIES_MAX 1024
#define SPILL_MAX 65536
#define SPANS_MAX 65536
#define SITES_MAX 32768
#define CHUNKS_MAX 32768
#define GATES_MAX 8192
#define GROUPS_MAX 6
/* The first groups, which are those that the budget applies to. */
#define GROUPS_OF_RUNTIMES 4

/* The most sites that one trap runs. */
#define CHAIN_MAX 8
/* The gate, and the image, of timer samples. */
#define SAMPLER 0

/* What a probe is attached with. An image is a binary whose sites have been loaded. */
union cookie {
    __u64 bits;
    struct {
        __u32 image;
        __u32 site : 18;
        __u32 gate : 13;
        __u32 file_wide : 1;
    };
};

/* Keys two maps: a site by its index (a sampler by its life), and a process by its PID. */
struct image_key {
    __u32 image;
    __u32 index;
};

struct loaded_site {
    struct site site;
    __u32 chained; /* the next site is on the same instruction */
};

/* What the probes have done to a process. Costs are in nanoseconds. */
struct account {
    __u64 hits;
    __u64 lost;
    __u64 wasted; /* the cost of hits at a shut gate */
    __u64 cost[GROUPS_MAX];
};

/* A watched process, from fork or exec to exec or exit. Unlike a PID, an id is never reused. */
struct life {
    __u32 id;
    __u32 pid;
    __u64 last_hit;
    struct account account;
};

struct tally_key {
    __u32 life;
    __u32 gate : 13;
    __u32 bucket : 11;
    __u32 hook : 8;
    __u64 label[SITE_LABELS];
};

struct tally_value {
    __u64 count;
    __u64 sum;
    __u64 max;
    __u64 time;
    __u64 tid;
};

struct slow_event {
    struct tally_key key;
    struct tally_value value;
};

struct span_key {
    __u32 life;
    __u32 image : 24;
    __u32 hook : 8;
    __u64 owner; /* the thread, or the site's own key */
};

struct span {
    __u32 pid;
    __u32 tid; /* 0 if the site has a key of its own */
    __u32 depth;
    __u32 kept; /* how many of the open spans `start` still holds */
    __u64 label[SITE_LABELS];
    __u64 start[SPAN_DEPTH];
};

enum notice_type {
    NOTICE_FORK,
    NOTICE_EXEC,
    NOTICE_EXIT,
    NOTICE_SPENT, /* the probes behind a gate have cost the process another quantum */
};

struct notice {
    __u8 type;
    __u8 borrows_memory; /* FORK: the child runs in its parent's memory, as after vfork */
    __u8 new_leader;     /* EXEC: by another thread than the first, which orphans its links */
    __u32 gate;
    __u32 life; /* FORK and EXEC: the one that begins; 0 if the process is not watched */
    __u64 time;
    struct life source; /* the parent, the life that ends, or the one that spent */
    __u32 pid;
};

/* The parts of a process's memory that the kernel copies when it forks or ends. */
#define CHUNK_SIZE 1024
#define RECIPE_MAX 48

struct recipe {
    __u64 count;
    __u64 address[RECIPE_MAX];
};

enum moment {
    MOMENT_BIRTH,
    MOMENT_SHUTDOWN, /* of its runtime, which is about to free its counters */
    MOMENT_DEATH,
    MOMENT_COUNT,
};

struct chunk_key {
    __u32 life;
    __u16 moment;
    __u16 index;
};

struct chunk {
    __u64 address; /* 0 if it could not be read */
    __u8 bytes[CHUNK_SIZE];
};

/*
 * Lets the loader take one of the two sets of tallies away from the programs without waiting for an
 * RCU grace period. A program adds one to `entered`, uses the map that its top bit names, and
 * adds one to that map's `left`. The loader exchanges `entered` for the other top bit, and owns
 * the map once as many have left as had entered.
 */
#define TURNSTILES 64

struct turnstile {
    __u64 entered;
    __u64 left[2];
} __attribute__((aligned(64)));

/* What a hit that counts costs on this machine with warm caches, in nanoseconds. */
struct costs {
    __u64 emulated;
    __u64 stepped;
};

/* Memory that the programs and the loader both map. */
struct board {
    struct turnstile turnstiles[TURNSTILES];
    struct costs costs;
    __u64 last_life;
    __u64 notices_lost;
    __u64 spans_made;
    __u64 spilled[2];
    __u64 open_since[GATES_MAX]; /* 0 while the gate is shut and its hits are ignored */
};

/* Where the running kernel keeps things, in bytes from the start of each structure. */
struct kernel_layout {
    __u32 task_mm;
    __u32 task_signal;
    __u32 task_leader;
    __u32 task_pid;
    __u32 signal_live;
    __u32 pid_level;
    __u32 pid_number;    /* in jitstat's PID namespace */
    __u32 pid_namespace; /* of that number */
    __u64 own_level;
    __u64 own_namespace;
};

struct settings {
    struct kernel_layout kernel;
    __u64 slow;    /* the shortest duration that is also sent by itself */
    __u64 quantum; /* 0 for no NOTICE_SPENT */
    __u8 follow_forks;
    __u8 every_exec; /* send NOTICE_EXEC for processes that are not watched too */
};
