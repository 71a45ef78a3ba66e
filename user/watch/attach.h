/* Finds what a process runs, and attaches to it. */
#pragma once

#include "watch/process.h"

/* Finds the images that it maps. Those of all processes should be known before any is attached. */
int attach_look(struct process *process, struct error *error);
/* Plans and attaches what has been found. */
int attach_found(struct process *process, struct error *error);
/* One of those two, for a process that is one of many: its first failure is only said. */
void attach_try(struct process *process, int (*step)(struct process *, struct error *));
/* Both, in that way. */
void attach_update(struct process *process);
/* Gives a child what its parent has. */
void attach_inherit(struct process *process, const struct process *parent);
/* Has its later children probed from their first instruction. */
void attach_cover_children(struct process *process);
/* Opens and closes links to suit what its runtime now says. */
void attach_reconnect(struct process *process);
/* Attaches to a program that the process is about to run. */
void attach_expected(struct process *process, const char *path);

/* Whether its meter wants a tally from a link of `image`, or from the sampler if that is nullptr.
 */
bool attach_accepts(struct process *process, struct image *image, uint8_t hook);
bool attach_has_runtime(const struct process *process);
