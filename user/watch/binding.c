#include "watch/binding.h"

#include <errno.h>

#define FILE_WIDE_FROM 3
#define EXPENSIVE_USERS_MAX 32

void binding_init(struct binding *binding, struct image *image, pid_t pid)
{
    *binding = (struct binding){.image = image, .pid = pid};
    image->users++;
}

void binding_set_mapped(struct binding *binding, bool mapped)
{
    binding->image->mappers += mapped - binding->mapped;
    binding->mapped = mapped;
}

static bool can_share(const struct image *image, enum group group)
{
    return group != GROUP_SAMPLER && !image->plan.expensive[group];
}

static bool is_shared(const struct binding *binding, enum group group)
{
    return binding->file_wide && can_share(binding->image, group);
}

static void hold_file_wide(struct binding *binding)
{
    binding->image->file_wide_users += !binding->holds_file_wide;
    binding->holds_file_wide = true;
}

struct tap *binding_tap(const struct binding *binding, enum group group)
{
    return is_shared(binding, group) ? binding->image->file_wide[group] : binding->own[group];
}

/* A process keeps its kind of link, since a hit during a change could count twice or never. */
static void choose_kind(struct binding *binding)
{
    struct image *image = binding->image;

    binding->connected = true;
    binding->file_wide = image->file_wide_users || image->mappers >= FILE_WIDE_FROM;
    binding->claims_pid = !binding->file_wide;
    if (binding->file_wide)
        hold_file_wide(binding);
    else
        loaded_plan_set_own(&image->loaded, binding->pid, true);
}

static int open_group(struct binding *binding, const struct tap_host *host, enum group group)
{
    struct image *image = binding->image;

    if (is_shared(binding, group))
        return tap_open(host, &image->loaded, group, 0, &image->file_wide[group]);
    if (image->plan.expensive[group] && !binding->has_expensive) {
        if (image->expensive_users == EXPENSIVE_USERS_MAX) {
            binding->failed[group] =
                "these probes run in at most 32 processes of one binary; watch this one by itself";
            return 0;
        }
        binding->has_expensive = true;
        image->expensive_users++;
    }
    return tap_open(host, &image->loaded, group, binding->pid, &binding->own[group]);
}

int binding_connect(struct binding *binding, const struct tap_host *host,
                    const bool skips[GROUP_COUNT])
{
    int result = 0;

    if (!binding->connected)
        choose_kind(binding);
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        if (skips[group]) {
            tap_close(binding->own[group]);
            binding->own[group] = nullptr;
        } else if (binding->image->loaded.traps[group].count && !binding_tap(binding, group) &&
                   !binding->failed[group]) {
            int status = open_group(binding, host, group);

            /* A process that has already gone has missed nothing. */
            if (status < 0 && status != -ESRCH) {
                binding->failed[group] = "the kernel refused its probes";
                result = status;
            }
        }
    }
    return result;
}

void binding_cover_children(struct binding *binding, const struct tap_host *host)
{
    struct image *image = binding->image;

    hold_file_wide(binding);
    /* If one fails, the next child tries for itself and reports that. */
    for (enum group group = 0; group < GROUP_COUNT; group++) {
        if (binding->own[group] && can_share(image, group) && !image->file_wide[group])
            tap_open(host, &image->loaded, group, 0, &image->file_wide[group]);
    }
}

void binding_verify(struct binding *binding, struct memory *memory)
{
    const struct image *image = binding->image;

    for (enum group group = 0; group < GROUP_COUNT; group++) {
        const struct tap *tap = binding_tap(binding, group);
        uint8_t seen;

        if (!tap || tap->state == TAP_REST)
            continue;

        uint64_t address = image->loaded.traps[group].items->address;
        const uint8_t *original = binary_bytes(image->binary, address, 1);

        if (memory_read(memory, binding->bias + address, &seen, 1) && seen == *original)
            binding->failed[group] = "the kernel did not put the probes into this process's code";
    }
}

void binding_release_pid(struct binding *binding)
{
    if (binding->claims_pid)
        loaded_plan_set_own(&binding->image->loaded, binding->pid, false);
    binding->claims_pid = false;
}

void binding_free(struct binding *binding)
{
    struct image *image = binding->image;
    bool last_sharer = binding->holds_file_wide && !--image->file_wide_users;

    for (enum group group = 0; group < GROUP_COUNT; group++) {
        tap_close(binding->own[group]);
        if (last_sharer) {
            tap_close(image->file_wide[group]);
            image->file_wide[group] = nullptr;
        }
    }
    binding_release_pid(binding);
    image->expensive_users -= binding->has_expensive;
    binding_set_mapped(binding, false);
    image->users--;
}
