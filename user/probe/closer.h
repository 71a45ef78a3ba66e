/*
 * Closes links in the background. The kernel takes a probe out at once, but then waits about a
 * tenth of a second for grace periods, which links that close side by side can share.
 */
#pragma once

struct closer;

struct closer *closer_new(void);
/* Waits for all of it. */
void closer_free(struct closer *closer);

void closer_add(struct closer *closer, int fd, unsigned tag);
/* Whether a descriptor with that tag is still open. */
bool closer_is_busy(struct closer *closer, unsigned tag);
