/* Every metric, declared once. The outputs, `jitstat metrics` and the reference derive from it. */
#pragma once

#include <stddef.h>

enum metric_kind {
    KIND_COUNTER,
    KIND_TIMER, /* count, sum, maximum and histogram */
    KIND_GAUGE,
    KIND_RATIO, /* a gauge to the user, kept as numerator and denominator until it is shown */
};

enum metric_unit {
    UNIT_NONE,
    UNIT_SECONDS, /* kept in nanoseconds */
    UNIT_BYTES,
    UNIT_PERCENT,       /* a ratio, shown times 100 */
    UNIT_MB_PER_SECOND, /* a timer keeps bytes per millisecond; a ratio, bytes over nanoseconds */
};

struct metric {
    const char *name;
    enum metric_kind kind;
    enum metric_unit unit;
    const char *label; /* the name of its one label, or nullptr */
    const char *help;
};

enum {
#define METRIC(id, name, kind, unit, label, help) METRIC_##id,
#include "metrics/all.def"
#undef METRIC
    METRIC_BUILTIN_COUNT
};

/* The most metrics that --usdt can add. */
#define METRIC_ADDED_MAX 64
#define METRIC_MAX (METRIC_BUILTIN_COUNT + METRIC_ADDED_MAX)

/* Metric ids run from 0 to catalogue_size() - 1. */
int catalogue_size(void);
const struct metric *catalogue_get(int metric);

/* Adds a metric without a label, copying the strings. Returns its id, or -E2BIG. */
int catalogue_add(const char *name, enum metric_kind kind, enum metric_unit unit, const char *help);

/* As `jitstat metrics` lists them. UNIT_NONE has an empty name. */
const char *kind_name(enum metric_kind kind);
const char *unit_name(enum metric_unit unit);
