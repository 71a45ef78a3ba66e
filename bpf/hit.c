/*
 * What runs when a probe is hit: one interpreter of `struct site` for every runtime.
 *
 * The programs can be preempted, so even per-CPU values are added to atomically. The functions
 * that are not static are verified once each, which keeps loading to a few milliseconds.
 * Their frames, each rounded up to 32 bytes, must fit the 512 that older kernels allow.
 */
#include "shared.h"

#include <linux/bpf_perf_event.h>

#include <bpf/bpf_tracing.h>

#include "bucket.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct settings settings;
struct board board;

HASH(BPF_MAP_TYPE_HASH, struct image_key, struct loaded_site, SITES_MAX) sites SEC(".maps");
/* The processes that have links of their own to an image, and so ignore the file-wide ones. */
HASH(BPF_MAP_TYPE_HASH, struct image_key, __u8, GATES_MAX) own_links SEC(".maps");
HASH(BPF_MAP_TYPE_HASH, struct span_key, struct span, SPANS_MAX) spans SEC(".maps");

/*
 * Tallies go into a per-CPU map that is allocated beforehand, since allocating a per-CPU value
 * would cost the target five traps. That keeps it small, and the keys past its size spill over.
 */
struct tallies {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(max_entries, TALLIES_MAX);
    __type(key, struct tally_key);
    __type(value, struct tally_value);
} tallies_0 SEC(".maps"), tallies_1 SEC(".maps");
HASH(BPF_MAP_TYPE_HASH, struct tally_key, struct tally_value, SPILL_MAX)
spill_0 SEC(".maps"), spill_1 SEC(".maps");

RING(4096) slow_events SEC(".maps");

static const struct span empty_span;
static const struct tally_value empty_tally;

/*
 * A trap costs more as the caches grow cold: as much again for each COLD_STEP nanoseconds since the
 * last, up to COLD_MAX. The program's own time is measured, up to what could be a preemption, and
 * the target then spends longer than that on fetching back what it has evicted.
 */
#define COLD_STEP 500000
#define COLD_MAX 2000000
#define RUN_TIME_MAX 10000
#define WITH_EVICTIONS(time) ((time) * 5 / 2)

#define REGISTERS (sizeof(bpf_user_pt_regs_t) / sizeof(__u64))

/* One trap, as it is passed down. */
struct hit {
    __u64 registers[REGISTERS]; /* a copy, since the original cannot be indexed */
    __u64 open_since;
    __u64 thread;
    __u64 now; /* 0 until it is needed */
    __u32 life;
    __u32 pid;
    __u32 image;
    __u16 gate;
    __u8 group;
    __u8 stepped;
};

enum outcome {
    DONE,
    LOST,
};

static __always_inline __u64 time_of(struct hit *hit)
{
    return hit->now ?: (hit->now = bpf_ktime_get_ns());
}

__noinline int evaluate(const struct operand *operand, struct hit *hit, __u64 *result)
{
    __u64 value = 0;

    if (!operand || !hit || !result)
        return LOST;

    __u64 reg = operand->reg;

    barrier_var(reg);
    if (operand->base == OPERAND_REGISTER && reg < REGISTERS)
        value = hit->registers[reg];
    else if (operand->base == OPERAND_CLOCK)
        value = time_of(hit);
    value += operand->offset[0];

    for (int i = 1; i <= OPERAND_LOADS && i <= operand->loads; i++) {
        __u64 size = i == operand->loads ? operand->size : sizeof(__u64);
        __u64 loaded = 0;

        if (size > sizeof(loaded) || bpf_probe_read_user(&loaded, size, (void *)value))
            return LOST;
        value = loaded + operand->offset[i];
    }
    *result = value >> (operand->shift & 63) & operand->mask;
    return DONE;
}

__noinline int read_each_label(const struct site *site, struct hit *hit, struct tally_key *key)
{
    if (!site || !hit || !key)
        return LOST;
    for (int i = 0; i < SITE_LABELS; i++) {
        if (site->label[i].base && evaluate(&site->label[i], hit, &key->label[i]))
            key->label[i] = OPERAND_FAULT;
    }
    return DONE;
}

/* A call costs more than finding that there is nothing to read. */
static __always_inline void read_labels(const struct site *site, struct hit *hit,
                                        struct tally_key *key)
{
    __u8 any = 0;

    for (int i = 0; i < SITE_LABELS; i++)
        any |= site->label[i].base;
    if (any)
        read_each_label(site, hit, key);
}

static __always_inline void *find_or_add(void *map, const void *key, const void *empty)
{
    void *value = bpf_map_lookup_elem(map, key);

    if (value)
        return value;
    bpf_map_update_elem(map, key, empty, BPF_NOEXIST);
    return bpf_map_lookup_elem(map, key);
}

static __always_inline struct tally_value *find_tally(void *tallies, void *spill, __u64 *spilled,
                                                      const struct tally_key *key)
{
    struct tally_value *tally = *spilled ? bpf_map_lookup_elem(spill, key) : nullptr;

    if (tally || (tally = find_or_add(tallies, key, &empty_tally)))
        return tally;
    *spilled = true;
    return find_or_add(spill, key, &empty_tally);
}

static __always_inline int add_to_tally(const struct tally_key *key, __u64 amount, __u64 time)
{
    struct turnstile *turnstile = &board.turnstiles[bpf_get_smp_processor_id() % TURNSTILES];
    __u64 side = __sync_fetch_and_add(&turnstile->entered, 1) >> 63;
    struct tally_value *tally = side ? find_tally(&tallies_1, &spill_1, &board.spilled[1], key)
                                     : find_tally(&tallies_0, &spill_0, &board.spilled[0], key);

    if (tally) {
        __sync_fetch_and_add(&tally->count, 1);
        if (amount)
            __sync_fetch_and_add(&tally->sum, amount);
        if (time && amount >= tally->max) {
            tally->max = amount;
            tally->time = time;
            tally->tid = current_tid();
        }
    }
    __sync_fetch_and_add(&turnstile->left[side], 1);
    return tally ? DONE : LOST;
}

static __always_inline int send_slow(const struct tally_key *key, __u64 duration, __u64 time)
{
    struct slow_event *event = bpf_ringbuf_reserve(&slow_events, sizeof(*event), 0);

    if (!event)
        return LOST;
    event->key = *key;
    event->value.count = 1;
    event->value.sum = event->value.max = duration;
    event->value.time = time;
    event->value.tid = current_tid();
    /* The loader polls, since waking it would cost the target more than the trap did. */
    bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
    return DONE;
}

/* `time` is when a duration ended, and 0 for an amount that is none. */
__noinline int record(const struct tally_key *passed, __u64 amount, __u64 time)
{
    if (!passed)
        return LOST;

    struct tally_key key = *passed; /* Linux 6.1 takes no key that another function passed in */

    if (time)
        key.bucket = bucket_of(amount);

    int outcome = add_to_tally(&key, amount, time);

    return time && amount >= settings.slow ? outcome | send_slow(&key, amount, time) : outcome;
}

static __always_inline int begin_span(const struct site *site, struct hit *hit,
                                      const struct span_key *key, struct tally_key *tally)
{
    struct span *span = find_or_add(&spans, key, &empty_span);

    if (!span)
        return LOST;
    if (!span->pid) {
        span->pid = hit->pid;
        span->tid = site->key.base ? 0 : current_tid();
        __sync_fetch_and_add(&board.spans_made, 1);
    }
    if (site->action == SITE_BEGIN)
        span->depth = span->kept = 0;
    read_labels(site, hit, tally);
    __builtin_memcpy(span->label, tally->label, sizeof(span->label));
    span->kept += span->kept < SPAN_DEPTH;
    span->start[span->depth++ % SPAN_DEPTH] = time_of(hit);
    return DONE;
}

static __always_inline int relabel_span(const struct site *site, struct hit *hit,
                                        const struct span_key *key, struct tally_key *tally)
{
    struct span *span = bpf_map_lookup_elem(&spans, key);

    if (span) {
        __builtin_memcpy(tally->label, span->label, sizeof(tally->label));
        read_each_label(site, hit, tally);
        __builtin_memcpy(span->label, tally->label, sizeof(span->label));
    }
    return DONE;
}

/* A thread keeps its entry, since adding and deleting one costs more than the rest together. */
static __always_inline int end_span(const struct site *site, struct hit *hit,
                                    const struct span_key *key, struct tally_key *tally)
{
    struct span *span = bpf_map_lookup_elem(&spans, key);

    if (!span || !span->depth)
        return DONE;

    __u64 now = time_of(hit);
    __u64 start = span->start[--span->depth % SPAN_DEPTH];

    if (!span->kept)
        return LOST;
    span->kept--;
    __builtin_memcpy(tally->label, span->label, sizeof(tally->label));
    if (site->key.base && !span->depth)
        bpf_map_delete_elem(&spans, key);
    /* Its true end passed unseen while the gate was shut. */
    if (start < hit->open_since)
        return DONE;
    read_labels(site, hit, tally);
    return record(tally, now - start, now);
}

static __always_inline int run_site(const struct site *site, struct hit *hit)
{
    __u64 value = 0;

    if (site->when.base) {
        if (evaluate(&site->when, hit, &value))
            return LOST;
        if ((value == site->equals) == site->unless)
            return DONE;
    }

    struct tally_key tally = {.life = hit->life, .gate = hit->gate, .hook = site->hook};

    if (site->action == SITE_COUNT || site->action == SITE_TIME) {
        value = 0;
        if (site->value.base && evaluate(&site->value, hit, &value))
            return LOST;
        read_labels(site, hit, &tally);
        return record(&tally, value, site->action == SITE_TIME ? time_of(hit) : 0);
    }

    struct span_key key = {.life = hit->life, .image = hit->image, .hook = site->hook};

    if (!site->key.base)
        key.owner = hit->thread;
    else if (evaluate(&site->key, hit, &key.owner))
        return LOST;
    if (site->action == SITE_END)
        return end_span(site, hit, &key, &tally);
    if (site->action == SITE_RELABEL)
        return relabel_span(site, hit, &key, &tally);
    return begin_span(site, hit, &key, &tally);
}

/* The clock is spared where the user has asked for probes that may fire without pause. */
static __always_inline bool is_budgeted(const struct hit *hit)
{
    return hit->group < GROUPS_OF_RUNTIMES;
}

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    return value < limit ? value : limit;
}

/* Books the cost of a trap, and tells the loader of each further quantum. */
static __always_inline void charge(struct life *life, const struct hit *hit)
{
    __u64 cost = hit->stepped ? board.costs.stepped : board.costs.emulated;
    __u64 group = hit->group;

    __sync_fetch_and_add(&life->account.hits, 1);
    barrier_var(group);
    if (!hit->open_since || group >= GROUPS_MAX) {
        __sync_fetch_and_add(&life->account.wasted, cost);
        return;
    }
    if (is_budgeted(hit)) {
        __u64 last = life->last_hit; /* another thread's may be later */
        __u64 idle = hit->now > last ? hit->now - last : 0;

        life->last_hit = hit->now;
        cost += board.costs.emulated * at_most(idle, COLD_MAX) / COLD_STEP +
                WITH_EVICTIONS(at_most(bpf_ktime_get_ns() - hit->now, RUN_TIME_MAX));
    }

    __u64 before = __sync_fetch_and_add(&life->account.cost[group], cost);

    if (!is_budgeted(hit) || !settings.quantum ||
        before % settings.quantum + cost < settings.quantum)
        return;

    struct notice *notice = notice_new(NOTICE_SPENT, life);

    if (notice) {
        notice->gate = hit->gate;
        bpf_ringbuf_submit(notice, 0);
    }
}

/* Returns whether another site follows on the same instruction. */
__noinline int run_loaded(__u32 index, struct life *life, struct hit *hit)
{
    if (!life || !hit)
        return false;

    const struct loaded_site *loaded =
        bpf_map_lookup_elem(&sites, &(struct image_key){hit->image, index});

    if (!loaded)
        return false;
    hit->group = loaded->site.group;
    hit->stepped = loaded->site.stepped;
    if (is_budgeted(hit))
        time_of(hit);
    if (loaded->site.action == SITE_SNAPSHOT)
        snapshot_take(hit->life, hit->life, loaded->site.hook);
    else if (hit->open_since && run_site(&loaded->site, hit))
        __sync_fetch_and_add(&life->account.lost, 1);
    return loaded->chained != 0;
}

SEC("uprobe")
int on_hit(const volatile __u64 *registers)
{
    union cookie cookie = {.bits = bpf_get_attach_cookie((void *)registers)};
    __u64 thread = bpf_get_current_pid_tgid();
    struct life *life = life_of(thread);

    if (!life)
        return 0;

    struct image_key key = {cookie.image, life->pid};

    if (cookie.file_wide && bpf_map_lookup_elem(&own_links, &key))
        return 0;

    struct hit hit = {
        .open_since = board.open_since[cookie.gate],
        .thread = thread,
        .life = life->id,
        .pid = life->pid,
        .image = cookie.image,
        .gate = cookie.gate,
        .group = GROUPS_MAX,
    };

#pragma unroll
    for (__u64 i = 0; i < REGISTERS; i++)
        hit.registers[i] = registers[i];
    for (__u32 i = 0; i < CHAIN_MAX && run_loaded(cookie.site + i, life, &hit); i++)
        ;
    charge(life, &hit);
    return 0;
}

/* The sampler's only register is the pc, at index 0. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data *sample)
{
    struct life *life = current_life();

    if (!life)
        return 0;

    struct image_key key = {SAMPLER, life->id};
    const struct loaded_site *loaded = bpf_map_lookup_elem(&sites, &key);
    __s64 pc = (__s64)PT_REGS_IP(&sample->regs);
    struct hit hit = {.life = life->id, .pid = life->pid, .image = SAMPLER, .gate = SAMPLER};

    hit.registers[0] = pc < 0 ? 0 : pc;
    if (loaded && run_site(&loaded->site, &hit))
        __sync_fetch_and_add(&life->account.lost, 1);
    return 0;
}
