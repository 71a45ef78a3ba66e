/* The files that watched processes run code from. Each distinct one is studied once. */
#pragma once

#include "cli/options.h"
#include "probe/link.h"
#include "runtime/runtime.h"
#include "target/proc.h"

struct images;
struct tap;

/* A binary with something to probe in it. */
struct image {
    struct binary *binary;
    const struct runtime *runtime; /* nullptr if it holds none */
    bool is_requested;             /* it has a probe that --usdt asks for */
    void *layout;
    struct plan plan;
    struct loaded_plan loaded;
    bool planned;

    /* Kept by the bindings. */
    unsigned users;
    unsigned mappers;
    unsigned file_wide_users;
    unsigned expensive_users;
    struct tap *file_wide[GROUP_COUNT];
};

static inline struct image *image_of(const struct loaded_plan *loaded)
{
    return (struct image *)((char *)loaded - offsetof(struct image, loaded));
}

/* What was learned of a file. */
struct sighting {
    struct image *image; /* nullptr if it has nothing to probe */
    uint64_t bias;
    uint64_t environ; /* the address of that variable in the process, if the file defines it */
};

struct images *images_new(struct engine *engine, const struct options *options);
void images_free(struct images *images);
/* Lets go of the files that have had no user since the call before. */
void images_sweep(struct images *images);

/*
 * Looks at the file behind `place`, a descriptor that only names it (O_PATH). What is no program
 * for this machine is no failure, and has nothing to probe. `mapping` may be no more than a path.
 */
int images_sight(struct images *images, int place, const struct mapping *mapping,
                 struct sighting *sighting);

/* Plans it if need be. -EAGAIN if the process that `memory` belongs to is not ready for that. */
int image_plan(struct images *images, struct image *image, struct memory *memory);
