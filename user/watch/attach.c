#include "watch/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "target/identity.h"
#include "target/mapped.h"
#include "watch/privileges.h"

/* Of CPU time: enough for a child to wake up while jitstat attaches to it. */
#define HEAD_START_MAX (5 * MILLISECOND)

static struct binding *binding_of(struct process *process, struct image *image)
{
    vector_each(binding, &process->bindings) {
        if (binding->image == image)
            return binding;
    }

    struct binding *binding = vector_push(&process->bindings);

    binding_init(binding, image, process->pid);
    return binding;
}

bool attach_has_runtime(const struct process *process)
{
    vector_each(binding, &process->bindings) {
        if (binding->mapped && binding->image->runtime)
            return true;
    }
    return false;
}

static int sight(int place, const struct mapping *mapping, void *context)
{
    struct process *process = context;
    struct sighting sighting;
    int status = images_sight(process->scene->images, place, mapping, &sighting);

    /* The program's own copy of the variable, which comes first, overrides the C library's. */
    process->environ = process->environ ?: sighting.environ;
    if (!sighting.image)
        return status;

    struct binding *binding = binding_of(process, sighting.image);

    if (!binding->mapped) {
        binding_set_mapped(binding, true);
        binding->bias = sighting.bias;
        binding->has_history = process->has_history && !process->size;
        binding->is_new = true;
    }
    return 0;
}

int attach_look(struct process *process, struct error *error)
{
    struct proc_stat stat;

    if (process->borrows_memory || proc_stat(process->pid, &stat) < 0 ||
        (stat.size == process->size && !process->look_again))
        return 0;

    int status = mapped_each(process->pid, sight, process);

    /* A library is mapped whole and then made executable, which leaves the size as it was. */
    process->look_again = status == -EAGAIN || stat.size != process->size;
    process->size = stat.size;
    if (status == -EACCES || status == -EPERM)
        return privileges_explain(process->pid, error);
    if (status == -E2BIG)
        return fail(error, E2BIG, "process %d runs code from more than %d files", process->pid,
                    MAPPED_FILES_MAX);
    if (status < 0 && status != -EAGAIN && status != -ESRCH)
        return fail(error, -status, "cannot read the mappings of process %d: %s", process->pid,
                    strerror(-status));
    return 0;
}

static struct memory *open_memory(const struct process *process, uint64_t bias)
{
    return memory_open(process->pid, proc_open(process->pid, "mem", O_RDONLY), bias);
}

static void make_meter(struct process *process, struct memory *memory, const char *runtime)
{
    struct meter *meter = meter_new(process->scene, process->life, process->pid);
    struct proc_stat stat = {.created = clock_wall(process->born)};

    proc_stat(process->pid, &stat);
    meter->subject.parent = stat.parent;
    meter->subject.created = stat.created;
    meter->subject.runtime = runtime;
    identity_read(&meter->subject, memory, process->environ, process->scene->options->service);
    process->meter = meter;
    process_announce_soon(process);
}

static int connect_binding(struct process *process, struct binding *binding,
                           const struct meter *meter)
{
    bool skips[GROUP_COUNT] = {};

    /* A process counts as one runtime: the first that it was seen to run. */
    for (enum group group = 0; meter && group < GROUP_USDT; group++)
        skips[group] = meter->image != binding->image || meter->sink.remarks.skips[group];
    return binding_connect(binding, &process->scene->host, skips);
}

static bool measures(const struct binding *binding)
{
    return binding->mapped && (binding->image->runtime || binding->image->is_requested);
}

static int attach_binding(struct process *process, struct binding *binding)
{
    struct image *image = binding->image;
    struct memory *memory = open_memory(process, binding->bias);
    int status = image_plan(process->scene->images, image, memory);

    if (status < 0) {
        memory_close(memory);
        return status;
    }
    if (!process->meter && measures(binding))
        make_meter(process, memory, image->runtime ? image->runtime->name : "native");

    struct meter *meter = process->meter;
    bool is_runtime = image->runtime && !meter->image;

    if (is_runtime) {
        meter_set_runtime(meter, image, memory);
        meter->has_history = binding->has_history;
        meter_sample(meter);
    }
    status = connect_binding(process, binding, meter);
    binding_verify(binding, memory);
    binding->is_new = false;
    if (!is_runtime) {
        memory_close(memory);
    } else if (binding->has_history) {
        /* The counters must start where the probes do. */
        meter->has_history = true;
        meter_sample(meter);
        meter->attached = meter->reported = clock_now();
    }
    if (meter)
        meter->stale = true;
    return status;
}

int attach_found(struct process *process, struct error *error)
{
    bool worthwhile = false;
    int result = 0;

    vector_each(binding, &process->bindings)
        worthwhile |= measures(binding);
    vector_each(binding, &process->bindings) {
        if (!worthwhile || !binding->mapped || !binding->is_new)
            continue;

        int status = attach_binding(process, binding);

        if (status < 0 && status != -EAGAIN)
            result = fail(error, -status, "cannot set probes in %s of process %d: %s",
                          binary_path(binding->image->binary), process->pid, strerror(-status));
    }
    return result;
}

void attach_try(struct process *process, int (*step)(struct process *, struct error *))
{
    struct error error;

    if (step(process, &error) < 0 && !process->refused) {
        process->refused = true;
        say("%s", error.text);
    }
}

void attach_update(struct process *process)
{
    attach_try(process, attach_look);
    attach_try(process, attach_found);
}

void attach_expected(struct process *process, const char *path)
{
    auto_close int place = open(path, O_PATH | O_CLOEXEC);
    struct memory *none = memory_open(0, -1, 0);
    struct sighting sighting;

    images_sight(process->scene->images, place, &(struct mapping){.path = path}, &sighting);
    if (sighting.image && image_plan(process->scene->images, sighting.image, none) == 0)
        connect_binding(process, binding_of(process, sighting.image), nullptr);
    memory_close(none);
}

bool attach_accepts(struct process *process, struct image *image, uint8_t hook)
{
    /* A hit can be the first sign that the process has mapped the image. */
    if (image && process->state == PROCESS_RUNNING && !binding_of(process, image)->mapped) {
        process->look_again = true;
        attach_update(process);
    }
    if (image && !process->meter && !process->borrows_memory &&
        process->state != PROCESS_FINISHED) {
        /* It has gone before it could be looked at, and these are all that is known of it. */
        struct memory *none = memory_open(0, -1, 0);
        struct binding *binding = binding_of(process, image);

        make_meter(process, none, image->runtime ? image->runtime->name : "native");
        if (image->runtime)
            meter_set_runtime(process->meter, image, none);
        else
            memory_close(none);
        binding_set_mapped(binding, true);
        connect_binding(process, binding, process->meter);
        meter_review(process->meter, &process->bindings);
    }
    return process->meter && (!image || hook >= HOOK_USDT || image == process->meter->image);
}

/* Whether a child is known to have done more than wake up. */
static bool has_got_going(struct process *process)
{
    struct life life;

    if (!engine_find(process->scene->engine, process->pid, &life) || life.id != process->life ||
        clock_read(process->cpu_clock) > HEAD_START_MAX)
        return true;
    meter_sample(process->meter);
    return meter_has_counted(process->meter, METRIC_GC_COLLECTIONS) ||
           meter_has_counted(process->meter, METRIC_JIT_COMPILATIONS);
}

/* A child runs while its links are being made. If it got far, what they give is a lower bound. */
static void admit_head_start(struct process *process)
{
    int is_going = -1;

    vector_each(binding, &process->bindings) {
        for (enum group group = 0; group < GROUP_COUNT; group++) {
            const struct tap *tap = binding_tap(binding, group);

            if (!binding->connected || !binding->image->loaded.traps[group].count ||
                (tap && tap->opened < process->born))
                continue;
            if (is_going < 0)
                is_going = has_got_going(process);
            if (is_going)
                meter_mark_estimates(process->meter, binding, group);
        }
    }
}

void attach_inherit(struct process *process, const struct process *parent)
{
    const struct meter *from = parent->meter;

    /* Links first: the child is already running. */
    vector_each(inherited, &parent->bindings) {
        if (!inherited->mapped)
            continue;

        struct binding *binding = binding_of(process, inherited->image);

        binding_set_mapped(binding, true);
        binding->bias = inherited->bias;
        binding->has_history = true;
        binding->is_new = inherited->is_new;
        if (!binding->is_new)
            connect_binding(process, binding, from);
    }
    process->environ = parent->environ;
    process->meter = meter_new(process->scene, process->life, process->pid);
    process->meter->subject = from->subject;
    process->meter->subject.id = process->life;
    process->meter->subject.pid = process->pid;
    process->meter->subject.parent = parent->pid;
    process->meter->subject.created = clock_wall(process->born);
    if (from->image)
        meter_inherit(process->meter, from,
                      open_memory(process, memory_bias(from->instance.memory)));
    meter_review(process->meter, &process->bindings);
    admit_head_start(process);
}

void attach_cover_children(struct process *process)
{
    vector_each(binding, &process->bindings) {
        if (binding->mapped && binding->connected)
            binding_cover_children(binding, &process->scene->host);
    }
}

void attach_reconnect(struct process *process)
{
    vector_each(binding, &process->bindings) {
        if (binding->mapped && binding->image == process->meter->image)
            connect_binding(process, binding, process->meter);
    }
}
