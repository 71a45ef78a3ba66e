#include "watch/family.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"

/* NOLINTBEGIN(clang-analyzer-*,bugprone-sizeof-expression): the analyser cannot follow uthash */
static struct process *find(const struct family *family, uint32_t life)
{
    struct process *process;

    HASH_FIND(hh, family->processes, &life, sizeof(life), process);
    return process;
}

static struct process *adopt(struct family *family, uint32_t life, pid_t pid)
{
    struct process *process = process_new(family->scene, life, pid);

    HASH_ADD(hh, family->processes, life, sizeof(life), process);
    family->running++;
    return process;
}

static void discard(struct family *family, struct process *process)
{
    HASH_DEL(family->processes, process);
    process_free(process);
}
/* NOLINTEND(clang-analyzer-*,bugprone-sizeof-expression) */

static void end(struct family *family, struct process *process, const struct account *account,
                uint64_t time)
{
    if (process && process->state == PROCESS_RUNNING) {
        family->running--;
        process_end(process, account, time);
    }
}

/* The meter that a tally is for, if any. Fills in what the kernel left out of the tally. */
static struct meter *meter_for(struct family *family, const struct link *link,
                               struct keyed_tally *keyed)
{
    struct process *process = find(family, keyed->life);
    struct image *image = link ? image_of(link->plan) : nullptr;

    if (!process || !attach_accepts(process, image, keyed->tally.hook))
        return nullptr;
    keyed->tally.pid = process->pid;
    keyed->tally.group = link ? link->group : GROUP_SAMPLER;
    return process->meter;
}

static void deliver(void *context, const struct link *link, struct keyed_tally *keyed,
                    double weight)
{
    struct meter *meter = meter_for(context, link, keyed);

    if (meter)
        meter_record(meter, &keyed->tally, weight);
}

static void route(struct family *family, struct keyed_tally *keyed)
{
    struct link *link = link_of(family->scene->engine, keyed->gate);

    if (link)
        tap_take((struct tap *)link, keyed);
    else if (keyed->gate == SAMPLER)
        deliver(family, nullptr, keyed, 1);
}

/* A tally can be read before the notice of its life's beginning, and then waits for the next. */
static void drain(void *context)
{
    struct family *family = context;
    tally_list early = family->early;
    tally_list tallies = {};

    family->early = (tally_list){};
    engine_drain(family->scene->engine, &tallies);
    vector_each(keyed, &early) {
        if (find(family, keyed->life) || keyed->life <= family->last_noticed)
            route(family, keyed);
        else
            *vector_push(&family->early) = *keyed;
    }
    vector_each(keyed, &tallies) {
        if (find(family, keyed->life))
            route(family, keyed);
        else
            *vector_push(&family->early) = *keyed;
    }
    vector_free(&early);
    vector_free(&tallies);
}

void family_init(struct family *family, struct scene *scene)
{
    *family = (struct family){.scene = scene};
    scene->host = (struct tap_host){scene->loop, scene->options->budget, family, drain, deliver};
}

void family_free(struct family *family)
{
    while (family->processes)
        discard(family, family->processes);
    vector_free(&family->early);
}

struct process *family_add(struct family *family, pid_t pid)
{
    struct engine *engine = family->scene->engine;
    struct proc_stat stat;
    uint32_t life;
    int status = pid == getpid() ? -EEXIST : engine_watch(engine, pid, &life);

    if (status == -E2BIG && !family->said_full)
        say("%d processes are watched, which is the most; others are left out", LIVES_MAX);
    family->said_full |= status == -E2BIG;
    if (status < 0)
        return nullptr;
    /* Checked afterwards, so that its exit cannot slip through in between. */
    if (proc_stat(pid, &stat) < 0 || stat.exiting || stat.kernel_thread) {
        engine_unwatch(engine, pid);
        return nullptr;
    }
    return adopt(family, life, pid);
}

void family_add_descendants(struct family *family, struct process *first)
{
    pid_list children = {};

    /* Those that are added come last, and so get their turn. */
    for (struct process *process = first; process && family->scene->options->selection.children;
         process = process->hh.next) {
        children.count = 0;
        proc_children(process->pid, &children);
        vector_each(child, &children)
            family_add(family, *child);
    }
    vector_free(&children);
}

static void on_fork(struct family *family, const struct notice *notice)
{
    pid_t pid = (pid_t)notice->pid;
    struct process *child =
        notice->life ? adopt(family, notice->life, pid) : family_add(family, pid);

    if (!child)
        return;
    child->born = notice->time;
    child->borrows_memory = notice->borrows_memory;
    process_forked(child, find(family, notice->source.id));
}

static void on_exec(struct family *family, const struct notice *notice)
{
    struct process *before = find(family, notice->source.id);
    struct process *process = nullptr;
    pid_t pid = (pid_t)notice->pid;

    if (before)
        before->replaced = true;
    end(family, before, &notice->source.account, notice->time);
    if (notice->life)
        process = adopt(family, notice->life, pid);
    else if (before || (family->wants && family->wants(family->context, pid)))
        process = family_add(family, pid);
    if (!process)
        return;
    process_execed(process, before, !notice->new_leader);
    if (!notice->life)
        family_add_descendants(family, process);
}

static void on_exit_of(struct family *family, const struct notice *notice)
{
    struct process *process = find(family, notice->source.id);
    struct process *parent = process ? find(family, process->forked_from) : nullptr;

    /* It was a worker, since it ran no other program, and another may take its place at once. */
    if (parent && parent->state == PROCESS_RUNNING)
        attach_cover_children(parent);
    end(family, process, &notice->source.account, notice->time);
}

static void on_spent(struct family *family, const struct notice *notice)
{
    struct process *process = find(family, notice->source.id);
    struct link *link = link_of(family->scene->engine, notice->gate);

    if (process && link)
        tap_on_spent((struct tap *)link, notice, &process->credit);
}

static void take_notices(struct family *family)
{
    notice_list notices = {};

    engine_take_notices(family->scene->engine, &notices);
    vector_each(notice, &notices) {
        /* After notices were lost, the life may have been found without its own. */
        if (notice->life && find(family, notice->life))
            continue;
        if (notice->type == NOTICE_FORK)
            on_fork(family, notice);
        else if (notice->type == NOTICE_EXEC)
            on_exec(family, notice);
        else if (notice->type == NOTICE_EXIT)
            on_exit_of(family, notice);
        else
            on_spent(family, notice);
    }
    vector_free(&notices);
}

/* The ring has overflowed, as it may while jitstat is stopped. The kernel's map is still right. */
static void catch_up(struct family *family)
{
    struct engine *engine = family->scene->engine;
    life_list lives = {};

    engine_list(engine, &lives);
    family_each(process, family)
    {
        struct life life;

        process->missed = !engine_find(engine, process->pid, &life) || life.id != process->life;
    }
    take_notices(family);
    family_each(process, family)
    {
        if (process->missed)
            end(family, process, nullptr, clock_now());
    }
    vector_each(life, &lives) {
        if (!find(family, life->id))
            process_forked(adopt(family, life->id, (pid_t)life->pid), nullptr);
    }
    vector_free(&lives);
}

void family_read_notices(struct family *family)
{
    const struct board *board = engine_board(family->scene->engine);
    uint64_t lost = __atomic_load_n(&board->notices_lost, __ATOMIC_ACQUIRE);

    take_notices(family);
    if (lost != family->notices_lost)
        catch_up(family);
    family->notices_lost = lost;
}

void family_read_slow(struct family *family)
{
    tally_list events = {};

    engine_take_slow(family->scene->engine, &events);
    if (events.count)
        family_read_notices(family);
    vector_each(keyed, &events) {
        const struct link *link = link_of(family->scene->engine, keyed->gate);
        struct meter *meter = link ? meter_for(family, link, keyed) : nullptr;

        if (meter)
            meter_preview(meter, &keyed->tally);
    }
    vector_free(&events);
}

void family_collect(struct family *family, bool last)
{
    /* No notice is read after the drain, so each process that has ended has all its tallies. */
    family_read_notices(family);
    family_read_slow(family);
    family->last_noticed = family->next_noticed;
    family->next_noticed = engine_board(family->scene->engine)->last_life;
    drain(family);
    family_each(process, family)
    {
        if (process->state == PROCESS_ENDED)
            process_finish(process);
        else if (last)
            process_leave(process);
        else
            process_attend(process, false);
    }
    engine_sweep(family->scene->engine);
    family_prune(family, false);
}

void family_prune(struct family *family, bool reported)
{
    for (struct process *process = family->processes, *next; process; process = next) {
        next = process->hh.next;
        if (process->state == PROCESS_FINISHED &&
            (reported || !process->meter || !process->meter->announced))
            discard(family, process);
    }
}
