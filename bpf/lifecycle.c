/* Follows processes through fork, exec and exit, and keeps their counters from those moments. */
#include "shared.h"

HASH(BPF_MAP_TYPE_HASH, __u32, struct recipe, LIVES_MAX) recipes SEC(".maps");
HASH(BPF_MAP_TYPE_HASH, struct chunk_key, struct chunk, CHUNKS_MAX) chunks SEC(".maps");

#define SIGNAL_KILL 9

/*
 * A page is absent for some microseconds while another thread copies it on write, as after a fork,
 * or while the kernel moves it. A snapshot may spend this many failed reads on waiting for those.
 */
#define RETRIES 64

static const struct chunk empty_chunk;

struct snapshot {
    __u32 recipe_of;
    __u32 retries;
    struct chunk_key key; /* of the next chunk */
};

/* Returns whether the snapshot is over. It is not static, so that the verifier walks it once. */
__noinline int copy_chunk(struct snapshot *snapshot)
{
    if (!snapshot)
        return true;

    struct chunk_key key = snapshot->key;
    const struct recipe *recipe = bpf_map_lookup_elem(&recipes, &(__u32){snapshot->recipe_of});
    __u64 index = key.index;
    __u8 byte;

    barrier_var(index);
    if (!recipe || index >= RECIPE_MAX || index >= recipe->count)
        return true;
    bpf_map_update_elem(&chunks, &key, &empty_chunk, BPF_NOEXIST);

    const void *source = (void *)recipe->address[index];
    struct chunk *chunk = bpf_map_lookup_elem(&chunks, &key);
    /* Memory that has gone by now must not replace a copy that was made in time. */
    bool copied = chunk && bpf_probe_read_user(&byte, 1, source) == 0;

    if (copied) {
        copied = bpf_probe_read_user(chunk->bytes, CHUNK_SIZE, source) == 0;
        chunk->address = copied ? (__u64)source : 0;
    }
    if (!copied && snapshot->retries) {
        snapshot->retries--;
        return false;
    }
    snapshot->key.index++;
    return !chunk;
}

static long copy_step([[maybe_unused]] __u64 step, struct snapshot *snapshot)
{
    long is_over = copy_chunk(snapshot);

    /* The compiler knows that this is 0 or 1, but the verifier must be shown. */
    barrier_var(is_over);
    return is_over & 1;
}

__noinline int snapshot_take(__u32 recipe_of, __u32 life, enum moment moment)
{
    const struct recipe *recipe = bpf_map_lookup_elem(&recipes, &recipe_of);

    if (recipe && (life == recipe_of || !bpf_map_update_elem(&recipes, &life, recipe, BPF_ANY)))
        bpf_loop(RECIPE_MAX + RETRIES, copy_step,
                 &(struct snapshot){recipe_of, RETRIES, {life, moment, 0}}, 0);
    return 0;
}

/* Returns its id, or 0 if the map or memory is short; the loader then tries for itself. */
static __always_inline __u32 begin_life(__u32 pid)
{
    struct life life = {.id = __sync_fetch_and_add(&board.last_life, 1) + 1, .pid = pid};

    if (bpf_map_update_elem(&lives, &pid, &life, BPF_ANY) == 0)
        return life.id;
    bpf_map_delete_elem(&lives, &pid);
    return 0;
}

/* Runs in the parent, before the child's first instruction. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *event)
{
    __u64 parent = event->args[0];
    __u64 child = event->args[1];
    struct life *life = settings.follow_forks ? current_life() : nullptr;

    if (!life || kernel_word(child, settings.kernel.task_leader) != child)
        return 0;

    __u32 pid = task_id(child);
    __u32 id = begin_life(pid);
    struct notice *notice = notice_new(NOTICE_FORK, life);

    if (!id || !notice)
        __sync_fetch_and_add(&life->account.lost, 1);
    if (!notice)
        return 0;
    notice->pid = pid;
    notice->life = id;
    notice->borrows_memory =
        kernel_word(child, settings.kernel.task_mm) == kernel_word(parent, settings.kernel.task_mm);
    if (id && !notice->borrows_memory)
        snapshot_take(life->id, id, MOMENT_BIRTH);
    bpf_ringbuf_submit(notice, 0);
    return 0;
}

static __always_inline int snapshot_death(void)
{
    const struct life *life = current_life();

    if (life)
        snapshot_take(life->id, life->id, MOMENT_DEATH);
    return 0;
}

/* Since Linux 6.10: the last moment at which the old program's memory is there. */
SEC("raw_tp/sched_prepare_exec")
int before_exec([[maybe_unused]] void *event)
{
    return snapshot_death();
}

/* For kernels that report an exit too late. Each fatal signal is delivered as SIGKILL. */
SEC("raw_tp/signal_deliver")
int on_signal(struct bpf_raw_tracepoint_args *event)
{
    return event->args[0] == SIGNAL_KILL ? snapshot_death() : 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *event)
{
    const struct life *life = current_life();
    struct life old = {.pid = pid_of(bpf_get_current_pid_tgid())};

    if (life)
        old = *life;
    else if (!settings.every_exec || !old.pid)
        return 0;

    __u32 id = life ? begin_life(old.pid) : 0;
    struct notice *notice = notice_new(NOTICE_EXEC, &old);

    if (notice) {
        notice->life = id;
        notice->new_leader = (__u32)event->args[1] != (__u32)bpf_get_current_pid_tgid();
        bpf_ringbuf_submit(notice, 0);
    }
    return 0;
}

/* Runs for each thread. Since Linux 6.16 the process's memory is still there. */
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *event)
{
    const struct life *life = current_life();

    if (!life)
        return 0;

    __u64 signal = kernel_word(event->args[0], settings.kernel.task_signal);
    struct life old = *life;

    /* Two threads may both see that none is left; the one that deletes the entry goes on. */
    if ((__u32)kernel_word(signal, settings.kernel.signal_live) ||
        bpf_map_delete_elem(&lives, &old.pid))
        return 0;

    struct notice *notice = notice_new(NOTICE_EXIT, &old);

    if (notice) {
        snapshot_take(old.id, old.id, MOMENT_DEATH);
        bpf_ringbuf_submit(notice, 0);
    }
    return 0;
}
