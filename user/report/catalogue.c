#include "catalogue.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

static struct metric metrics[METRIC_MAX] = {
#define METRIC(id, name, kind, unit, label, help) {name, kind, unit, label, help},
#include "metrics/all.def"
#undef METRIC
};
static int size = METRIC_BUILTIN_COUNT;

int catalogue_size(void)
{
    return size;
}

const struct metric *catalogue_get(int metric)
{
    return &metrics[metric];
}

int catalogue_add(const char *name, enum metric_kind kind, enum metric_unit unit, const char *help)
{
    if (size == METRIC_MAX)
        return -E2BIG;
    metrics[size] = (struct metric){must(strdup(name)), kind, unit, nullptr, must(strdup(help))};
    return size++;
}

const char *kind_name(enum metric_kind kind)
{
    static const char *const names[] = {
        [KIND_COUNTER] = "counter",
        [KIND_TIMER] = "timer",
        [KIND_GAUGE] = "gauge",
        [KIND_RATIO] = "ratio",
    };

    return names[kind];
}

const char *unit_name(enum metric_unit unit)
{
    static const char *const names[] = {
        [UNIT_NONE] = "",           [UNIT_SECONDS] = "seconds",    [UNIT_BYTES] = "bytes",
        [UNIT_PERCENT] = "percent", [UNIT_MB_PER_SECOND] = "MB/s",
    };

    return names[unit];
}
