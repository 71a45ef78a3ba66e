/* The numbers of GC.stat, read from the collector's own structure. */
#include <string.h>

#include "runtime/ruby/ruby.h"

#define OBJSPACE_LOADS 2 /* the VM, then its object space */
#define OBJSPACE_MAX 4096
#define READ_ATTEMPTS 3

/* Offsets from the count of collections, the same in every series so far. */
#define LATEST_INFO (-100)
#define MINOR_COUNT (-56)
#define MAJOR_COUNT (-48)
#define ALLOCATED_AT_START (-16)
#define MARKING_TIME 8
#define SWEEPING_TIME 32
#define PAST_COUNT 160 /* how far past it the fields go */

/* Offsets from old_objects. */
#define LAST_MAJOR (-24)
#define OLD_OBJECTS_LIMIT 8

/* Before 3.3, objects are counted once for the whole heap. */
#define WHOLE_ALLOCATED 0x18
#define WHOLE_FREED 8 /* from the count */

/* Since then each size of slot has a pool, which starts with that size and counts its own. */
#define POOLS 5
#define SMALLEST_SLOT 40
#define POOL_FREED 8 /* from its count of allocations */

static const struct series_layout {
    int series;
    int32_t malloc_increase;
    int32_t old_objects;    /* from the count */
    int32_t pool_allocated; /* 0 where objects are counted for the whole heap */
} known_series[] = {
    {RUBY_SERIES(3, 1), 8, 112, 0},    {RUBY_SERIES(3, 2), 8, 96, 0},
    {RUBY_SERIES(3, 3), 8, 128, 0x30}, {RUBY_SERIES(3, 4), 8, 120, 0x20},
    {RUBY_SERIES(4, 0), 0, 128, 0x28},
};

static const int collection_metrics[] = {METRIC_GC_COLLECTIONS, METRIC_GC_CAUSES,
                                         METRIC_GC_DURATION};
static const int object_metrics[] = {
    METRIC_HEAP_ALLOCATED_OBJECTS, METRIC_GC_FREED_OBJECTS,       METRIC_RUBY_LIVE_SLOTS,
    METRIC_RUBY_OLD_OBJECTS,       METRIC_RUBY_OLD_OBJECTS_LIMIT, METRIC_RUBY_MALLOC_INCREASE,
    METRIC_RUBY_MARKING_TIME,      METRIC_RUBY_SWEEPING_TIME,
};

static const char unknown_layout[] = "the collector's layout in this build is not recognised";

struct objspace {
    uint8_t bytes[OBJSPACE_MAX];
    int32_t count; /* its offset */
    uint64_t allocated;
    uint64_t freed;
};

static const struct series_layout *series_layout(int series)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_series); i++) {
        if (known_series[i].series == series)
            return &known_series[i];
    }
    return nullptr;
}

struct operand heap_field(const struct heap_layout *heap, int32_t offset, uint8_t size)
{
    return operand_load(heap->objspace, offset, size);
}

struct operand heap_during_gc(const struct heap_layout *heap)
{
    return operand_bits(heap_field(heap, heap->flags, 1), DURING_GC_BIT, 1);
}

struct operand heap_latest_info(const struct heap_layout *heap)
{
    return heap_field(heap, heap->count + LATEST_INFO, sizeof(uint32_t));
}

/* rb_during_gc() shifts a bit out of the flags, and rb_gc_count() returns a field near them. */
static bool find_objspace(const struct study *study, struct heap_layout *heap)
{
    struct operand count = trace_result(&study->image, study->symbol[SYMBOL_GC_COUNT]);
    struct operand flags = {};

    trace_each(trace, &study->image, study->symbol[SYMBOL_DURING_GC]) {
        if (insn_applies(&trace.insn, INSN_SHIFT_RIGHT, DURING_GC_BIT))
            flags = trace_value(&trace, &trace.insn.dst);
    }
    if (flags.base != OPERAND_GLOBAL || flags.loads != OBJSPACE_LOADS + 1 ||
        count.base != flags.base || count.loads != flags.loads ||
        memcmp(count.offset, flags.offset, OBJSPACE_LOADS * sizeof(count.offset[0])) != 0)
        return false;

    int64_t count_offset = count.offset[OBJSPACE_LOADS];
    int64_t flags_offset = flags.offset[OBJSPACE_LOADS];

    if (count_offset < -LATEST_INFO || count_offset > OBJSPACE_MAX - PAST_COUNT ||
        flags_offset < 0 || flags_offset > count_offset)
        return false;

    struct operand vm = operand_load(operand_global(count.offset[0]), 0, sizeof(uint64_t));

    *heap = (struct heap_layout){operand_load(vm, count.offset[1], sizeof(uint64_t)),
                                 (int32_t)flags_offset, (int32_t)count_offset};
    return true;
}

void heap_plan(struct study *study)
{
    static const char source[] = "GC.stat, in memory";
    bool found = find_objspace(study, &study->layout->heap);

    if (found)
        plan_memory_gives(study->plan, METRIC_GC_COLLECTIONS, source);
    else
        plan_lacks(study->plan, METRIC_GC_COLLECTIONS, unknown_layout);
    for (size_t i = 0; i < ARRAY_SIZE(object_metrics); i++) {
        if (found && series_layout(study->layout->series))
            plan_memory_gives(study->plan, object_metrics[i], source);
        else
            plan_lacks(study->plan, object_metrics[i], unknown_layout);
    }
}

static uint64_t word(const struct objspace *objspace, int32_t offset)
{
    uint64_t value;

    memcpy(&value, objspace->bytes + offset, sizeof(value));
    return value;
}

static uint64_t by_count(const struct objspace *objspace, int32_t offset)
{
    return word(objspace, objspace->count + offset);
}

/* A collection is counted a moment before its kind is. */
static bool kinds_add_up(const struct objspace *objspace)
{
    uint64_t minor = by_count(objspace, MINOR_COUNT);
    uint64_t count = by_count(objspace, 0);

    return minor <= count && count - minor - by_count(objspace, MAJOR_COUNT) <= 1;
}

/* The pools are evenly spaced, and each has slots twice the size of the last one's. */
static bool sum_pools(struct objspace *objspace, int32_t allocated)
{
    const int32_t step = sizeof(uint64_t);

    for (int32_t first = 0; first < objspace->count; first += step) {
        for (int32_t stride = allocated + POOL_FREED + step;
             word(objspace, first) == SMALLEST_SLOT && first + POOLS * stride < objspace->count;
             stride += step) {
            int pool = 0;

            objspace->allocated = objspace->freed = 0;
            for (int32_t at = first;
                 pool < POOLS && word(objspace, at) == 1ULL * SMALLEST_SLOT << pool;
                 pool++, at += stride) {
                objspace->allocated += word(objspace, at + allocated);
                objspace->freed += word(objspace, at + allocated + POOL_FREED);
            }
            if (pool == POOLS)
                return true;
        }
    }
    return false;
}

static bool count_objects(struct objspace *objspace, const struct series_layout *series)
{
    objspace->allocated = word(objspace, WHOLE_ALLOCATED);
    objspace->freed = by_count(objspace, WHOLE_FREED);
    if (series->pool_allocated && !sum_pools(objspace, series->pool_allocated))
        return false;
    return objspace->freed <= objspace->allocated &&
           by_count(objspace, ALLOCATED_AT_START) <= objspace->allocated &&
           by_count(objspace, series->old_objects) <= objspace->allocated &&
           by_count(objspace, series->old_objects + LAST_MAJOR) <= by_count(objspace, 0);
}

static void report_objects(struct sink *sink, const struct objspace *objspace,
                           const struct series_layout *series)
{
    sink_total(sink, METRIC_HEAP_ALLOCATED_OBJECTS, nullptr, objspace->allocated);
    sink_total(sink, METRIC_GC_FREED_OBJECTS, nullptr, objspace->freed);
    sink_gauge(sink, METRIC_RUBY_LIVE_SLOTS, nullptr, objspace->allocated - objspace->freed);
    sink_gauge(sink, METRIC_RUBY_OLD_OBJECTS, nullptr, by_count(objspace, series->old_objects));
    sink_gauge(sink, METRIC_RUBY_OLD_OBJECTS_LIMIT, nullptr,
               by_count(objspace, series->old_objects + OLD_OBJECTS_LIMIT));
    sink_gauge(sink, METRIC_RUBY_MALLOC_INCREASE, nullptr, word(objspace, series->malloc_increase));
    if (series->series < TIMED_PHASES_SERIES)
        return;
    sink_total(sink, METRIC_RUBY_MARKING_TIME, nullptr, by_count(objspace, MARKING_TIME));
    sink_total(sink, METRIC_RUBY_SWEEPING_TIME, nullptr, by_count(objspace, SWEEPING_TIME));
}

bool heap_sample(const struct instance *instance)
{
    const struct ruby_layout *layout = instance->layout;
    const struct series_layout *series = series_layout(layout->series);
    struct ruby_state *state = instance->state;
    struct objspace objspace = {.count = layout->heap.count};
    bool has_kinds = false;
    bool has_objects = false;
    uint64_t address = 0;

    if (layout->heap.objspace.base && !ruby_evaluate(instance, layout->heap.objspace, &address))
        return false;
    if (!address)
        return true;

    /* The program runs on meanwhile, so a sound structure can fail the checks once. */
    for (int i = 0; i < READ_ATTEMPTS && !has_objects; i++) {
        if (i)
            memory_refresh(instance->memory);
        if (!memory_read(instance->memory, address, objspace.bytes, objspace.count + PAST_COUNT))
            return false;
        has_kinds = kinds_add_up(&objspace);
        has_objects = has_kinds && series && count_objects(&objspace, series);
    }

    /* Totals that were refused at the start have no baseline, even if they pass later by luck. */
    if (!state->collections && by_count(&objspace, 0)) {
        state->refused_kinds = !has_kinds;
        state->refused_objects = !has_objects;
    }
    has_kinds &= !state->refused_kinds;
    has_objects &= !state->refused_objects;
    state->collections = by_count(&objspace, 0);
    if (has_kinds) {
        sink_total(instance->sink, METRIC_GC_COLLECTIONS, "young",
                   by_count(&objspace, MINOR_COUNT));
        sink_total(instance->sink, METRIC_GC_COLLECTIONS, "full", by_count(&objspace, MAJOR_COUNT));
    } else {
        ruby_lacks(instance, collection_metrics, ARRAY_SIZE(collection_metrics), unknown_layout);
    }
    if (has_objects)
        report_objects(instance->sink, &objspace, series);
    else if (!has_kinds || by_count(&objspace, 0))
        ruby_lacks(instance, object_metrics, ARRAY_SIZE(object_metrics), unknown_layout);
    return true;
}
