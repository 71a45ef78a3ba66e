#include "runtime/python/counters.h"

#include <string.h>
#include <sys/param.h>

#define RUNTIME_SIZE_MAX (16 << 20)

/* CPython's struct gc_generation. */
struct generation {
    uint64_t list[2];
    int32_t threshold;
    int32_t count;
};

/* gc.generation_stats up to 3.14, and the flag that follows it. */
struct plain_stats {
    struct {
        uint64_t collections;
        uint64_t collected;
        uint64_t uncollectable;
    } of[GENERATIONS];
    uint64_t collecting;
};

/* Since 3.15 it points to a ring of these for each generation, each ring followed by its index. */
struct ring_record {
    uint64_t times[2];
    uint64_t collections;
    uint64_t collected;
    uint64_t others[4];
};

enum {
    YOUNG_RING = 11,
    OLD_RING = 3,
};

/* The start of _Py_DebugOffsets, with which _PyRuntime begins since 3.13. */
struct debug_offsets {
    char cookie[8];
    uint64_t version;
    uint64_t free_threaded;
    struct {
        uint64_t size, finalizing, interpreters_head;
    } runtime;
    struct {
        uint64_t size, id, next;
    } interpreter;
};

/* Before 3.13 the list's head follows five flags, a pointer and a lock; `next` comes first. */
#define OLD_INTERPRETERS_HEAD 40

static bool is_unused(const struct generation *generation, int32_t usual, int32_t other)
{
    return !generation->list[0] && !generation->list[1] && !generation->count &&
           (generation->threshold == usual || generation->threshold == other);
}

/*
 * The main interpreter is part of _PyRuntime, so the file holds its generations with their default
 * thresholds. Returns their offset, or 0 unless they appear exactly once.
 */
static size_t find_generations(const uint8_t *image, size_t size)
{
    struct generation generations[GENERATIONS];
    size_t found = 0;

    /* Debian 13 aligns them to only four bytes. */
    for (size_t at = 0; at + sizeof(generations) <= size; at += sizeof(uint32_t)) {
        memcpy(generations, image + at, sizeof(generations));
        if (is_unused(&generations[0], 700, 2000) && is_unused(&generations[1], 10, 10) &&
            is_unused(&generations[2], 10, 0)) {
            if (found)
                return 0;
            found = at;
        }
    }
    return found;
}

bool counters_plan(const struct binary *binary, const struct python_build *build,
                   struct counters_layout *layout)
{
    const struct symbol *runtime = &build->symbols[SYMBOL_RUNTIME];
    const uint8_t *image = binary_bytes(binary, runtime->address, runtime->size);
    struct debug_offsets offsets = {.runtime.interpreters_head = OLD_INTERPRETERS_HEAD};

    if (!build->series || !image || runtime->size < sizeof(offsets) ||
        runtime->size > RUNTIME_SIZE_MAX)
        return false;
    if (build->series >= 13) {
        memcpy(&offsets, image, sizeof(offsets));
        if (memcmp(offsets.cookie, "xdebugpy", sizeof(offsets.cookie)) != 0)
            return false;
    }

    size_t generations = find_generations(image, runtime->size);
    /* The permanent generation lies in between, and up to 3.13 a pointer to the youngest. */
    size_t distance = (GENERATIONS + 1) * sizeof(struct generation) +
                      (build->series <= 13 ? sizeof(uint64_t) : 0);

    if (!generations)
        return false;
    *layout = (struct counters_layout){
        .runtime = runtime->address,
        .main_stats = runtime->address + roundup(generations + distance, sizeof(uint64_t)),
        .first_offset = offsets.runtime.interpreters_head,
        .next_offset = offsets.interpreter.next,
    };
    for (int i = 0; build->series >= 15 && i < GENERATIONS; i++)
        layout->ring[i] = offsets.free_threaded ? 1 : i == 0 ? YOUNG_RING : OLD_RING;
    return true;
}

enum outcome {
    READ_DONE,
    READ_FAILED,
    READ_NONSENSE,
};

static enum outcome read_plain(struct memory *memory, struct interpreter *interpreter)
{
    struct plain_stats stats;

    if (!memory_read(memory, interpreter->stats, &stats, sizeof(stats)))
        return READ_FAILED;
    for (int i = 0; i < GENERATIONS; i++) {
        interpreter->counts.collections[i] = stats.of[i].collections;
        interpreter->counts.collected[i] = stats.of[i].collected;
    }
    return stats.collecting <= 1 ? READ_DONE : READ_NONSENSE;
}

/* Each record holds running totals, so the largest are the latest, even during a write. */
static enum outcome read_rings(struct memory *memory, const unsigned *lengths,
                               struct interpreter *interpreter)
{
    struct gc_counts *counts = &interpreter->counts;
    uint64_t at;

    if (!memory_u64(memory, interpreter->stats, &at))
        return READ_FAILED;
    for (int i = 0; at && i < GENERATIONS; i++) {
        struct ring_record ring[YOUNG_RING];
        size_t size = lengths[i] * sizeof(*ring);
        uint64_t index;

        if (!memory_read(memory, at, ring, size) || !memory_u64(memory, at + size, &index))
            return READ_FAILED;
        if ((uint8_t)index >= lengths[i])
            return READ_NONSENSE;
        for (const struct ring_record *record = ring; record < ring + lengths[i]; record++) {
            counts->collections[i] = MAX(counts->collections[i], record->collections);
            counts->collected[i] = MAX(counts->collected[i], record->collected);
        }
        at += size + sizeof(index);
    }
    return READ_DONE;
}

static enum outcome read_counts(struct memory *memory, const struct counters_layout *layout,
                                struct interpreter *interpreter)
{
    interpreter->counts = (struct gc_counts){};
    return layout->ring[0] ? read_rings(memory, layout->ring, interpreter)
                           : read_plain(memory, interpreter);
}

/*
 * Lists the interpreters' addresses, newest first, and returns how many there are: one too many
 * if they do not fit, and 0 unless the list ends with the main one.
 */
static size_t list_interpreters(struct memory *memory, const struct counters_layout *layout,
                                uint64_t *list)
{
    uint64_t runtime = memory_bias(memory) + layout->runtime;
    uint64_t link = runtime + layout->first_offset;

    for (size_t count = 0; count < INTERPRETERS_MAX; count++) {
        if (!memory_u64(memory, link, &list[count]) || !list[count])
            return 0;
        if (list[count] - runtime < layout->main_stats - layout->runtime)
            return count + 1;
        link = list[count] + layout->next_offset;
    }
    return INTERPRETERS_MAX + 1;
}

/* Appends the subinterpreters to the main one in `now`. Returns how many there are, as above. */
static size_t read_subinterpreters(struct memory *memory, const struct counters_layout *layout,
                                   struct interpreter *now)
{
    uint64_t list[INTERPRETERS_MAX];
    size_t count = list_interpreters(memory, layout, list);

    for (size_t i = 1; i < count && count <= INTERPRETERS_MAX; i++) {
        now[i].stats = list[i - 1] + (now[0].stats - list[count - 1]);
        if (read_counts(memory, layout, &now[i]) != READ_DONE)
            return 0;
    }
    return count;
}

/* Whether one interpreter can have had both counts in turn, or another has taken its place. */
static bool has_grown(const struct gc_counts *from, const struct gc_counts *to)
{
    for (int i = 0; i < GENERATIONS; i++) {
        if (to->collections[i] < from->collections[i] || to->collected[i] < from->collected[i])
            return false;
    }
    return true;
}

static void add_growth(struct counters_state *state, const struct interpreter *now)
{
    struct gc_counts before = {};

    for (const struct interpreter *last = state->last; last < state->last + state->count; last++) {
        if (last->stats == now->stats && has_grown(&last->counts, &now->counts))
            before = last->counts;
    }
    for (int i = 0; i < GENERATIONS; i++) {
        state->total.collections[i] += now->counts.collections[i] - before.collections[i];
        state->total.collected[i] += now->counts.collected[i] - before.collected[i];
    }
}

static void give_totals(struct sink *sink, int metric, const uint64_t *totals)
{
    sink_total(sink, metric, generation_kind(0), totals[0] + totals[1]);
    sink_total(sink, metric, generation_kind(2), totals[2]);
}

static void give_up(struct sink *sink, const char *reason)
{
    sink_lacks(sink, METRIC_GC_COLLECTIONS, reason);
    sink_lacks(sink, METRIC_GC_FREED_OBJECTS, reason);
}

bool counters_sample(const struct instance *instance, const struct counters_layout *layout,
                     struct counters_state *state)
{
    /* The main interpreter is read where it lies, since it leaves the list before the exit. */
    struct interpreter now[INTERPRETERS_MAX] = {
        {.stats = memory_bias(instance->memory) + layout->main_stats},
    };
    enum outcome outcome = read_counts(instance->memory, layout, &now[0]);

    if (outcome == READ_FAILED)
        return false;

    size_t count = read_subinterpreters(instance->memory, layout, now);

    if (outcome == READ_NONSENSE || count > INTERPRETERS_MAX) {
        give_up(instance->sink, outcome == READ_NONSENSE
                                    ? "the collector's counters are not where this version has them"
                                    : "the process has more than 64 interpreters");
        return true;
    }

    /* Without a sound list, the others keep their last counts and catch up next time. */
    size_t fresh = MAX(count, 1);

    for (size_t i = 0; i < fresh; i++)
        add_growth(state, &now[i]);
    memcpy(state->last, now, fresh * sizeof(*now));
    state->count = count ? count : MAX(state->count, 1);
    give_totals(instance->sink, METRIC_GC_COLLECTIONS, state->total.collections);
    give_totals(instance->sink, METRIC_GC_FREED_OBJECTS, state->total.collected);
    return true;
}
