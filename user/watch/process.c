#include "watch/process.h"

#include <event2/event.h>

#include "base/clock.h"
#include "watch/attach.h"

/* A new program is attended to often, at first, since it is about to load and start its runtime. */
#define YOUTH SECOND
#define YOUTH_DELAY_MIN (200 * MICROSECOND)
#define YOUTH_DELAY_SHARE 8
/* A child that runs exec within this time, and counts nothing, is never mentioned. */
#define ANNOUNCE_AFTER (20 * MILLISECOND)

static void wake_after(struct process *process, uint64_t delay)
{
    struct timeval time = clock_timeval(delay);

    evtimer_add(process->timer, &time);
}

static void on_timer(evutil_socket_t, short, void *context)
{
    struct process *process = context;
    uint64_t age = clock_now() - process->born;

    process_attend(process, false);
    if (age >= ANNOUNCE_AFTER)
        process_announce(process);
    if (age < YOUTH && !process->has_history)
        wake_after(process, YOUTH_DELAY_MIN + age / YOUTH_DELAY_SHARE);
    else if (process->meter && !process->meter->announced)
        process_announce_soon(process);
}

struct process *process_new(struct scene *scene, uint32_t life, pid_t pid)
{
    struct process *process = alloc_new(struct process);

    process->scene = scene;
    process->life = life;
    process->pid = pid;
    process->has_history = true;
    process->born = clock_now();
    process->cpu_clock = proc_cpu_clock(pid);
    process->timer = must(evtimer_new(scene->loop, on_timer, process));
    return process;
}

static void unbind_all(struct process *process)
{
    vector_each(binding, &process->bindings)
        binding_free(binding);
    vector_free(&process->bindings);
}

static void release_pid(struct process *process)
{
    vector_each(binding, &process->bindings)
        binding_release_pid(binding);
}

void process_free(struct process *process)
{
    unbind_all(process);
    meter_free(process->meter);
    event_free(process->timer);
    free(process);
}

void process_forked(struct process *process, const struct process *parent)
{
    if (process->borrows_memory)
        return;
    if (!parent || !parent->meter) {
        wake_after(process, YOUTH_DELAY_MIN);
        return;
    }
    process->forked_from = parent->life;
    attach_inherit(process, parent);
    wake_after(process, ANNOUNCE_AFTER);
}

void process_execed(struct process *process, struct process *before, bool keeps_links)
{
    /* A link outlives exec, so the same runtime is probed again from its first instruction. */
    if (before && keeps_links) {
        process->bindings = before->bindings;
        before->bindings = (binding_list){};
    } else if (before) {
        release_pid(before);
    }
    process->has_history = false;
    attach_update(process);
    wake_after(process, YOUTH_DELAY_MIN);
}

/* Those that were kept through an exec in vain. */
static void drop_unmapped(struct process *process)
{
    for (size_t i = process->bindings.count; i--;) {
        struct binding *binding = &process->bindings.items[i];

        if (!binding->mapped) {
            binding_free(binding);
            vector_remove(&process->bindings, binding);
        }
    }
}

void process_attend(struct process *process, bool always)
{
    struct meter *meter = process->meter;
    uint64_t cpu_time = clock_read(process->cpu_clock);
    struct life life;

    if (process->state != PROCESS_RUNNING)
        return;
    if (clock_now() - process->born > YOUTH)
        drop_unmapped(process);
    /* A process that has not run has not changed. */
    if (cpu_time == process->cpu_time && !always && !(meter && meter->active))
        return;
    process->cpu_time = cpu_time;
    if (!meter || !meter->image || process->scene->options->usdt.count)
        attach_update(process);
    if (!(meter = process->meter))
        return;
    if (meter_sample(meter))
        attach_reconnect(process);
    if (engine_find(process->scene->engine, process->pid, &life) && life.id == process->life)
        meter_book(meter, &life.account);
    meter_review(meter, &process->bindings);
}

void process_announce_soon(struct process *process)
{
    if (!evtimer_pending(process->timer, nullptr))
        wake_after(process, ANNOUNCE_AFTER);
}

void process_announce(struct process *process)
{
    if (process->meter && !process->meter->announced) {
        meter_review(process->meter, &process->bindings);
        meter_announce(process->meter);
    }
}

/* Delivers the tallies that the budget's windows hold. */
static void settle(struct process *process)
{
    const struct tap_host *host = &process->scene->host;

    for (size_t i = 0; i < process->bindings.count; i++) {
        for (enum group group = 0; group < GROUP_COUNT; group++) {
            struct tap *tap = binding_tap(&process->bindings.items[i], group);

            if (tap && tap->state == TAP_WINDOW) {
                host->drain(host->context);
                tap_settle(tap);
            }
        }
    }
}

void process_leave(struct process *process)
{
    settle(process);
    process_attend(process, true);
}

void process_end(struct process *process, const struct account *account, uint64_t time)
{
    evtimer_del(process->timer);
    process->state = PROCESS_ENDED;
    process->ended = time;
    if (account)
        process->account = *account;
    if (process->meter)
        meter_review(process->meter, &process->bindings);
    settle(process);
    vector_each(binding, &process->bindings)
        binding_set_mapped(binding, false);
    if (!process->replaced)
        release_pid(process);
}

void process_finish(struct process *process)
{
    struct engine *engine = process->scene->engine;
    struct meter *meter = process->meter;

    evtimer_del(process->timer);
    process->state = PROCESS_FINISHED;
    if (meter) {
        meter->ended = process->ended;
        meter_sample_last(meter);
        if (process->account.hits >= meter->account.hits)
            meter_book(meter, &process->account);
        meter_review(meter, &process->bindings);
        if (!process->replaced || meter->account.hits)
            meter_announce(meter);
    }
    engine_forget(engine, process->life);
    unbind_all(process);
}
