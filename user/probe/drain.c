/* Takes what the programs have recorded out of their maps and rings. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/internal.h"

#define BATCH 128
#define TOP_BIT (1ULL << 63)
#define SWEEP_EVERY (SPANS_MAX / 16)
/* A span with a key of its own belongs to no thread, so only its age can show it abandoned. */
#define SPAN_ABANDONED (600 * SECOND)

/* Appends a key's tally, summed over `cpus` values. */
static void append(tally_list *list, const struct tally_key *key, const struct tally_value *values,
                   int cpus)
{
    struct keyed_tally *keyed = vector_push(list);
    struct tally *tally = &keyed->tally;

    keyed->life = key->life;
    keyed->gate = key->gate;
    tally->hook = key->hook;
    tally->bucket = key->bucket;
    for (int i = 0; i < SITE_LABELS; i++)
        tally->label[i] = key->label[i];
    for (const struct tally_value *value = values; value < values + cpus; value++) {
        tally->count += value->count;
        tally->sum += value->sum;
        if (value->time && value->max >= tally->max) {
            tally->max = value->max;
            tally->time = value->time;
            tally->tid = (pid_t)value->tid;
        }
    }
}

/* Sends the programs to the other map, and waits for the few that are still in this one. */
static bool flip(struct engine *engine)
{
    struct turnstile *turnstiles = engine_board(engine)->turnstiles;
    uint64_t side = engine->side;
    bool used = false;

    engine->side = !side;
    for (struct turnstile *at = turnstiles; at < turnstiles + TURNSTILES; at++) {
        uint64_t entered =
            __atomic_exchange_n(&at->entered, side ? 0 : TOP_BIT, __ATOMIC_SEQ_CST) & ~TOP_BIT;

        while (__atomic_load_n(&at->left[side], __ATOMIC_ACQUIRE) != entered)
            usleep(20);
        __atomic_store_n(&at->left[side], 0, __ATOMIC_RELEASE);
        used |= entered != 0;
    }
    return used;
}

static int by_time(const void *left, const void *right)
{
    uint64_t a = ((const struct keyed_tally *)left)->tally.time;
    uint64_t b = ((const struct keyed_tally *)right)->tally.time;

    return (a > b) - (a < b);
}

/*
 * A batch that fails may have deleted some entries, and its count may be unset, so the keys that it
 * wrote are what tell. The rest stay in the map, and come with a later drain.
 */
static bool empty_map(int map, int cpus, tally_list *tallies)
{
    auto_free struct tally_value *values = must(calloc((size_t)BATCH * cpus, sizeof(*values)));
    uint32_t position = 0;
    int status = 0;

    while (!status) {
        struct tally_key keys[BATCH] = {};
        uint32_t count = BATCH;

        status = bpf_map_lookup_and_delete_batch(map, &position, &position, keys, values, &count,
                                                 nullptr);
        for (size_t i = 0; i < count && keys[i].life; i++)
            append(tallies, &keys[i], &values[i * cpus], cpus);
    }
    return status == -ENOENT;
}

void engine_drain(struct engine *engine, tally_list *tallies)
{
    uint64_t side = engine->side;
    __u64 *spilled = &engine_board(engine)->spilled[side];

    if (!flip(engine))
        return;
    empty_map(side ? engine_map(engine, tallies_1) : engine_map(engine, tallies_0),
              libbpf_num_possible_cpus(), tallies);
    if (*spilled)
        *spilled = !empty_map(side ? engine_map(engine, spill_1) : engine_map(engine, spill_0), 1,
                              tallies);
    if (tallies->count)
        qsort(tallies->items, tallies->count, sizeof(*tallies->items), by_time);
}

static int on_notice(void *context, void *data, size_t)
{
    notice_list *notices = ((struct engine *)context)->ring_list;

    *vector_push(notices) = *(struct notice *)data;
    return 0;
}

static int on_slow_event(void *context, void *data, size_t)
{
    const struct slow_event *event = data;

    append(((struct engine *)context)->ring_list, &event->key, &event->value, 1);
    return 0;
}

int rings_open(struct engine *engine)
{
    engine->notices = ring_buffer__new(engine_map(engine, notices), on_notice, engine, nullptr);
    engine->slow =
        ring_buffer__new(engine_map(engine, slow_events), on_slow_event, engine, nullptr);
    return engine->notices && engine->slow ? 0 : -errno;
}

int engine_notice_fd(const struct engine *engine)
{
    return engine_map(engine, notices);
}

void engine_take_notices(struct engine *engine, notice_list *notices)
{
    engine->ring_list = notices;
    ring_buffer__consume(engine->notices);
}

void engine_take_slow(struct engine *engine, tally_list *events)
{
    engine->ring_list = events;
    ring_buffer__consume(engine->slow);
}

static bool is_abandoned(const struct engine *engine, const struct span_key *key,
                         const struct span *span)
{
    struct life life;

    if (!engine_find(engine, (pid_t)span->pid, &life) || life.id != key->life)
        return true;
    if (!span->tid)
        return span->start[0] + SPAN_ABANDONED < clock_now();
    /* Signal 0 sends nothing. */
    return tgkill((pid_t)span->pid, (pid_t)span->tid, 0) < 0 && errno == ESRCH;
}

void engine_sweep(struct engine *engine)
{
    uint64_t made = engine_board(engine)->spans_made;
    int map = engine_map(engine, spans);
    struct span_key keys[BATCH];
    struct span spans[BATCH];
    uint32_t position = 0;

    if (made - engine->spans_swept < SWEEP_EVERY)
        return;
    engine->spans_swept = made;
    for (int status = 0; !status;) {
        uint32_t count = BATCH;

        status = bpf_map_lookup_batch(map, &position, &position, keys, spans, &count, nullptr);
        for (size_t i = 0; (!status || status == -ENOENT) && i < count; i++) {
            /* One that has no start yet is being made. */
            if (spans[i].start[0] && is_abandoned(engine, &keys[i], &spans[i]))
                bpf_map_delete_elem(map, &keys[i]);
        }
    }
}
