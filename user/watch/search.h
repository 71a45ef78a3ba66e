/* Finds the processes that --name, --cgroup or --all mean, as they come and go. */
#pragma once

#include <regex.h>

#include "watch/family.h"

struct search {
    const struct selection *selection;
    regex_t pattern;
    bool has_pattern;
    pid_list ancestors; /* whose command lines hold the pattern because they started jitstat */
    char *cgroup;       /* from the root of its hierarchy, without a final slash */
};

static inline bool selection_is_search(const struct selection *selection)
{
    return selection->name || selection->cgroup || selection->all;
}

/* Call search_free() either way. -EINVAL for a bad pattern. */
int search_init(struct search *search, const struct selection *selection, struct error *error);
void search_free(struct search *search);

bool search_matches(void *search, pid_t pid);
/* Adds each match that is not yet watched. Returns the first process added, or nullptr. */
struct process *search_run(struct search *search, struct family *family);
