#include "output/export/otlp/encode.h"

#include <obstack.h>
#include <otlp.pb-c.h>
#include <stdio.h>
#include <string.h>

#include "bucket.h"
#include "output/export/bounds.h"

#define FINEST_SCALE 4 /* that of bucket.h */
#define EXPONENTIAL_BUCKETS_MAX 160

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

/* The messages of one account live in the arena until they are packed. */
struct encoder {
    struct obstack arena;
    const struct otlp_config *config;
    const struct account *account;
    uint64_t time;
    Otlp__Temporality temporality;
};

static void *zeroed(struct encoder *encoder, size_t count, size_t size)
{
    return memset(must(obstack_alloc(&encoder->arena, count * size)), 0, count * size);
}

#define MAKE(encoder, name)                                                         \
    ({                                                                              \
        void *made = zeroed(encoder, 1, otlp__##name##__descriptor.sizeof_message); \
        otlp__##name##__init(made);                                                 \
        made;                                                                       \
    })

/* Appends to a repeated field of messages, whose room doubles at each power of two. */
#define APPEND(encoder, message, field, item)                                     \
    do {                                                                          \
        (message)->field = grow(encoder, (message)->field, (message)->n_##field); \
        (message)->field[(message)->n_##field++] = (item);                        \
    } while (0)

static void *grow(struct encoder *encoder, void *items, size_t count)
{
    if (count & (count - 1))
        return items;

    void *more = zeroed(encoder, 2 * count + 1, sizeof(void *));

    return count ? memcpy(more, items, count * sizeof(void *)) : more;
}

static char *join(struct encoder *encoder, const char *first, const char *second)
{
    obstack_printf(&encoder->arena, "%s%s%c", first, second, '\0');
    return obstack_finish(&encoder->arena);
}

static Otlp__Attribute *attribute(struct encoder *encoder, const char *key, const char *text)
{
    Otlp__Attribute *attribute = MAKE(encoder, attribute);

    attribute->key = (char *)key;
    attribute->value = MAKE(encoder, value);
    attribute->value->text = text ? join(encoder, text, "") : nullptr;
    return attribute;
}

/* The fields that every kind of point has. */
#define DESCRIBE(encoder, point, series)                                                  \
    do {                                                                                  \
        const char *key = catalogue_get((series)->metric)->label;                         \
        (point)->start = (encoder)->account->start;                                       \
        (point)->time = (encoder)->time;                                                  \
        if (key && (series)->label)                                                       \
            APPEND(encoder, point, attributes, attribute(encoder, key, (series)->label)); \
    } while (0)

#define SUMMARIZE(point, series)                                                   \
    do {                                                                           \
        (point)->sum = metric_scale((series)->metric, (double)(series)->cell.sum); \
        (point)->max = metric_scale((series)->metric, (double)(series)->cell.max); \
        (point)->has_max = (series)->cell.count > 0;                               \
    } while (0)

static void add_number(struct encoder *encoder, Otlp__Metric *metric, const struct series *series)
{
    const struct metric *declared = catalogue_get(series->metric);
    bool counter = declared->kind == KIND_COUNTER;
    Otlp__Numbers **numbers = counter ? &metric->sum : &metric->gauge;
    Otlp__Number *point = MAKE(encoder, number);

    if (!*numbers) {
        *numbers = MAKE(encoder, numbers);
        (*numbers)->has_temporality = (*numbers)->has_monotonic = (*numbers)->monotonic = counter;
        (*numbers)->temporality = encoder->temporality;
    }
    DESCRIBE(encoder, point, series);
    point->has_integer = declared->kind != KIND_RATIO &&
                         (declared->unit == UNIT_NONE || declared->unit == UNIT_BYTES);
    point->integer = series->cell.sum < INT64_MAX ? (int64_t)series->cell.sum : INT64_MAX;
    point->has_real =
        !point->has_integer && cell_value(series->metric, &series->cell, &point->real);
    APPEND(encoder, *numbers, points, point);
}

static void add_explicit(struct encoder *encoder, Otlp__Metric *metric, const struct series *series)
{
    struct bounds bounds = bounds_of(series->metric);
    Otlp__Histogram *point = MAKE(encoder, histogram);

    metric->explicit_buckets = metric->explicit_buckets ?: MAKE(encoder, histograms);
    metric->explicit_buckets->temporality = encoder->temporality;
    DESCRIBE(encoder, point, series);
    SUMMARIZE(point, series);
    point->count = series->cell.count;
    point->n_bounds = bounds.count;
    point->bounds = zeroed(encoder, bounds.count, sizeof(double));
    for (size_t i = 0; i < bounds.count; i++)
        point->bounds[i] = metric_scale(series->metric, bounds_edge(&bounds, i));
    point->n_counts = bounds.count + 1;
    point->counts = zeroed(encoder, BOUNDS_MAX + 1, sizeof(uint64_t));
    bounds_count(&bounds, &series->cell, point->counts);
    APPEND(encoder, metric->explicit_buckets, points, point);
}

/* Index -1 ends at one second. Each step down in scale joins the buckets in pairs. */
static int index_of(const struct bin *bin, int scale)
{
    return ((int)bin->bucket - BUCKET_SECOND - 1) >> (FINEST_SCALE - scale);
}

static void fill_range(struct encoder *encoder, Otlp__Exponential *point, const struct bin *first,
                       const struct bin *last)
{
    Otlp__Range *range = point->positive;

    while (index_of(last, point->scale) - index_of(first, point->scale) >= EXPONENTIAL_BUCKETS_MAX)
        point->scale--;
    range->offset = index_of(first, point->scale);
    range->n_counts = index_of(last, point->scale) - range->offset + 1;
    range->counts = zeroed(encoder, range->n_counts, sizeof(uint64_t));
    for (const struct bin *bin = first; bin <= last; bin++) {
        range->counts[index_of(bin, point->scale) - range->offset] += bin->count;
        point->count += bin->count;
    }
}

static void add_exponential(struct encoder *encoder, Otlp__Metric *metric,
                            const struct series *series)
{
    const struct bin *bins = series->cell.histogram.bins.items;
    size_t count = series->cell.histogram.bins.count;
    size_t zero_bins = count && !bins[0].bucket;
    Otlp__Exponential *point = MAKE(encoder, exponential);

    metric->exponential_buckets = metric->exponential_buckets ?: MAKE(encoder, exponentials);
    metric->exponential_buckets->temporality = encoder->temporality;
    DESCRIBE(encoder, point, series);
    SUMMARIZE(point, series);
    point->scale = FINEST_SCALE;
    point->positive = MAKE(encoder, range);
    point->count = point->zeros = zero_bins ? bins[0].count : 0;
    if (count > zero_bins)
        fill_range(encoder, point, &bins[zero_bins], &bins[count - 1]);
    APPEND(encoder, metric->exponential_buckets, points, point);
}

static void add_metric(struct encoder *encoder, Otlp__Batch *batch, int id)
{
    static char *const units[] = {
        [UNIT_NONE] = "",     [UNIT_SECONDS] = "s",           [UNIT_BYTES] = "By",
        [UNIT_PERCENT] = "%", [UNIT_MB_PER_SECOND] = "MBy/s",
    };
    const struct metric *declared = catalogue_get(id);
    Otlp__Metric *metric = nullptr;

    exported_each(series, &encoder->account->values, id) {
        if (!metric) {
            metric = MAKE(encoder, metric);
            metric->name = join(encoder, "jitstat.", declared->name);
            metric->help = (char *)declared->help;
            metric->unit = units[declared->unit];
            APPEND(encoder, batch, metrics, metric);
        }
        /* Only in seconds do the edges of bucket.h fall on those of an exponential histogram. */
        if (declared->kind != KIND_TIMER)
            add_number(encoder, metric, series);
        else if (encoder->config->exponential && declared->unit == UNIT_SECONDS)
            add_exponential(encoder, metric, series);
        else
            add_explicit(encoder, metric, series);
    }
}

/* The first value of a key stands. */
static void add_text(struct encoder *encoder, Otlp__Resource *resource, const char *key,
                     const char *text)
{
    for (size_t i = 0; i < resource->n_attributes; i++) {
        if (!strcmp(resource->attributes[i]->key, key))
            return;
    }
    if (*text)
        APPEND(encoder, resource, attributes, attribute(encoder, key, text));
}

static void add_process(struct encoder *encoder, Otlp__Resource *resource)
{
    const struct source *source = &encoder->account->source;
    Otlp__Attribute *pid = attribute(encoder, "process.pid", nullptr);
    time_t seconds = (time_t)(source->created / SECOND);
    char date[32];

    pid->value->has_integer = true;
    pid->value->integer = source->pid;
    APPEND(encoder, resource, attributes, pid);
    strftime(date, sizeof(date), "%FT%T", gmtime_r(&seconds, &(struct tm){}));

    auto_free char *created =
        alloc_format("%s.%03dZ", date, (int)(source->created % SECOND / MILLISECOND));

    add_text(encoder, resource, "process.creation.time", created);
    add_text(encoder, resource, "process.runtime.version", encoder->account->version);
}

/* Many stores tell the writers of a service apart by this alone. */
static char *instance_of(struct encoder *encoder)
{
    const struct pairs *given = &encoder->config->attributes;
    const struct source *source = &encoder->account->source;
    const char *place = *source->container ? source->container : source->pod;

    obstack_printf(&encoder->arena, "%s/%s",
                   pairs_get(given, "service.instance.id") ?: pairs_get(given, "host.name"),
                   source->runtime);
    if (*place)
        obstack_printf(&encoder->arena, "/%.12s", place);
    if (source->pid)
        obstack_printf(&encoder->arena, "/%d", source->pid);
    obstack_1grow(&encoder->arena, '\0');
    return obstack_finish(&encoder->arena);
}

static Otlp__Resource *resource_of(struct encoder *encoder)
{
    const struct source *source = &encoder->account->source;
    Otlp__Resource *resource = MAKE(encoder, resource);

    add_text(encoder, resource, "service.name", source->service);
    add_text(encoder, resource, "service.instance.id", instance_of(encoder));
    add_text(encoder, resource, "process.runtime.name", source->runtime);
    add_text(encoder, resource, "container.id", source->container);
    add_text(encoder, resource, "k8s.pod.uid", source->pod);
    if (source->pid)
        add_process(encoder, resource);
    vector_each(given, &encoder->config->attributes.all)
        add_text(encoder, resource, given->key, given->value);
    return resource;
}

static void add_account(struct encoder *encoder, struct outbox *outbox)
{
    Otlp__Request *request = MAKE(encoder, request);
    Otlp__Source *source = MAKE(encoder, source);
    Otlp__Batch *batch = MAKE(encoder, batch);

    batch->scope = MAKE(encoder, scope);
    batch->scope->name = "jitstat";
    batch->scope->version = JITSTAT_VERSION;
    for (int metric = 0; metric < catalogue_size(); metric++)
        add_metric(encoder, batch, metric);
    source->resource = resource_of(encoder);
    APPEND(encoder, source, batches, batch);
    APPEND(encoder, request, sources, source);
    otlp__request__pack(request, outbox_add(outbox, otlp__request__get_packed_size(request)));
}

void otlp_encode(const struct books *books, const struct otlp_config *config, struct outbox *outbox)
{
    struct encoder encoder = {
        .config = config,
        .time = books->time,
        .temporality = config->deltas ? OTLP__TEMPORALITY__DELTA : OTLP__TEMPORALITY__CUMULATIVE,
    };

    books_each(account, books) {
        encoder.account = account;
        obstack_init(&encoder.arena);
        add_account(&encoder, outbox);
        obstack_free(&encoder.arena, nullptr);
    }
}

uint64_t otlp_rejected(const uint8_t *response, size_t size)
{
    Otlp__Response *decoded = otlp__response__unpack(nullptr, size, response);
    int64_t rejected = decoded && decoded->shortfall ? decoded->shortfall->rejected_points : 0;

    otlp__response__free_unpacked(decoded, nullptr);
    return rejected > 0 ? rejected : 0;
}
