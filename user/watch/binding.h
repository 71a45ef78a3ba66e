/*
 * The links through which one process's hits in one image arrive.
 *
 * A link for one process leaves all others' code untouched, but each hit walks every link on its
 * instruction. So from the third process on they share file-wide links, which also cover a child
 * from its very first instruction. A process whose workers come and go keeps those links open for
 * the next. Expensive groups are never shared.
 */
#pragma once

#include "watch/image.h"
#include "watch/tap.h"

struct binding {
    struct image *image;
    pid_t pid;
    bool mapped; /* the process is alive and has been seen to map the image */
    uint64_t bias;
    bool has_history; /* it mapped the image before it was watched */
    bool is_new;      /* mapped, and yet to be attached */
    bool connected;
    bool file_wide;       /* its own hits arrive through the shared links */
    bool holds_file_wide; /* it keeps them open, for itself or its children */
    bool claims_pid;      /* the kernel ignores the shared links for its PID */
    bool has_expensive;
    struct tap *own[GROUP_COUNT];
    const char *failed[GROUP_COUNT]; /* why a group's hits do not arrive */
};

void binding_init(struct binding *binding, struct image *image, pid_t pid);
void binding_set_mapped(struct binding *binding, bool mapped);
/* Attaches or detaches to suit `skips`. */
int binding_connect(struct binding *binding, const struct tap_host *host,
                    const bool skips[GROUP_COUNT]);
/* Opens the shared links, and keeps them open for as long as it lasts. */
void binding_cover_children(struct binding *binding, const struct tap_host *host);
/* Fails each group whose probes did not reach the process's memory. */
void binding_verify(struct binding *binding, struct memory *memory);
/* Its links lead nowhere any more, and its PID may come to be another's. */
void binding_release_pid(struct binding *binding);
void binding_free(struct binding *binding);

/* nullptr if the group is not attached. */
struct tap *binding_tap(const struct binding *binding, enum group group);
