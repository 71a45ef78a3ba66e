/* What all parts of the watcher share. */
#pragma once

#include "output/output.h"
#include "watch/image.h"
#include "watch/tap.h"

struct scene {
    const struct options *options;
    struct event_base *loop;
    struct outputs *outputs; /* nullptr for `doctor` */
    struct engine *engine;
    struct images *images;
    struct tap_host host;
    size_t announced; /* how many processes have ever been */
    bool said_lost;
    int status; /* the first failure */
    struct error error;
};

/* Ends the watch if `status` is a failure. */
void scene_check(struct scene *scene, int status, const struct error *error);
