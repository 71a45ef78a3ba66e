/* The set of watched processes: follows what the kernel says of them, and routes their tallies. */
#pragma once

#include "watch/attach.h"

struct family {
    struct scene *scene;
    struct process *processes; /* by life, in order of arrival */
    size_t running;
    uint64_t notices_lost;
    tally_list early;      /* of lives whose notice has not been read */
    uint64_t last_noticed; /* lives up to this one are known by now, or never will be */
    uint64_t next_noticed;
    bool said_full;
    /* Asked about each process that runs exec unwatched. May be nullptr. */
    bool (*wants)(void *context, pid_t pid);
    void *context;
};

#define family_each(item, family) \
    for (struct process * (item) = (family)->processes; (item); (item) = (item)->hh.next)

void family_init(struct family *family, struct scene *scene);
void family_free(struct family *family);

/* Watches a process, and nothing of it yet. nullptr if it is watched already, or has gone. */
struct process *family_add(struct family *family, pid_t pid);
/* Adds the descendants of each process from `first` on, unless the options say not to. */
void family_add_descendants(struct family *family, struct process *first);

void family_read_notices(struct family *family);
void family_read_slow(struct family *family);
/* Drains the kernel, brings every process up to date and finishes those that have ended. */
void family_collect(struct family *family, bool last);
/* Frees the finished processes that owe no report, or after one all of them. */
void family_prune(struct family *family, bool reported);
