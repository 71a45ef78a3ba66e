/*
 * Where a runtime puts what it learns of one process. Labels and names are copied and cleaned;
 * a nullptr label means none. Reasons and advice must be static.
 */
#pragma once

#include "probe/plan.h"
#include "report/findings.h"

struct sink;

/* For `record`. The sink scales these up when the tally's group is throttled. */

void sink_count(struct sink *sink, int metric, const char *label, uint64_t amount);
/*
 * Adds the tally's events to a timer. With a `detail` (kind and cause, or method) they are also
 * stalls, for --slow, --trace and the summary; give one for at most one timer per tally.
 */
void sink_timer(struct sink *sink, int metric, const char *label, const char *detail);
/* Adds one value that the runtime worked out itself to a timer. */
void sink_observe(struct sink *sink, int metric, const char *label, uint64_t value);
void sink_ratio(struct sink *sink, int metric, const char *label, uint64_t numerator,
                uint64_t denominator);
void sink_rank(struct sink *sink, enum ranking ranking, const char *name, uint64_t value);
/*
 * Whether the tally is a single slow event, passed only to be described. It will come again in
 * the drain, so the sink ignores all but its detail, and the runtime's state must not change.
 */
bool sink_is_preview(const struct sink *sink);

/* For `sample`. */

/*
 * A running total that the runtime keeps. The first sample is the baseline, a total that appears
 * later starts from zero, and one that falls is taken to have been reset.
 */
void sink_total(struct sink *sink, int metric, const char *label, uint64_t total);
void sink_ratio_total(struct sink *sink, int metric, const char *label, uint64_t numerator,
                      uint64_t denominator);
/* Some of what the metric gained since the last sample can no longer be known. */
void sink_mark_estimated(struct sink *sink, int metric);
void sink_gauge(struct sink *sink, int metric, const char *label, uint64_t level);

/* These hold until the next sample. */

/* The plan gives the metric, but this process cannot. */
void sink_lacks(struct sink *sink, int metric, const char *reason);
/* This process has no use for a group's probes. What it would feed is then exact, or lacking. */
void sink_skip_group(struct sink *sink, enum group group);
void sink_advise(struct sink *sink, const char *advice);
void sink_features(struct sink *sink, const char *features);
