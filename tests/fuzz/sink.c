/* A sink that keeps nothing, and checks what a runtime hands to it. */
#include "runtime/sink.h"

#include "fuzz.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void check(int metric, const char *text)
{
    assert(metric >= 0 && metric < catalogue_size());
    fuzz_touch(text);
}

void sink_count(struct sink *sink, int metric, const char *label, uint64_t amount)
{
    check(metric, label);
}

void sink_timer(struct sink *sink, int metric, const char *label, const char *detail)
{
    check(metric, label);
    fuzz_touch(detail);
}

void sink_observe(struct sink *sink, int metric, const char *label, uint64_t value)
{
    check(metric, label);
}

void sink_ratio(struct sink *sink, int metric, const char *label, uint64_t part, uint64_t whole)
{
    check(metric, label);
}

void sink_rank(struct sink *sink, enum ranking ranking, const char *name, uint64_t value)
{
    assert(ranking < RANKING_COUNT && name);
    fuzz_touch(name);
}

bool sink_is_preview(const struct sink *sink)
{
    return false;
}

void sink_total(struct sink *sink, int metric, const char *label, uint64_t total)
{
    check(metric, label);
}

void sink_ratio_total(struct sink *sink, int metric, const char *label, uint64_t part,
                      uint64_t whole)
{
    check(metric, label);
}

void sink_mark_estimated(struct sink *sink, int metric)
{
    check(metric, nullptr);
}

void sink_gauge(struct sink *sink, int metric, const char *label, uint64_t level)
{
    check(metric, label);
}

void sink_lacks(struct sink *sink, int metric, const char *reason)
{
    check(metric, reason);
}

void sink_skip_group(struct sink *sink, enum group group)
{
    assert(group < GROUP_COUNT);
}

void sink_advise(struct sink *sink, const char *advice)
{
    fuzz_touch(advice);
}

void sink_features(struct sink *sink, const char *features)
{
    fuzz_touch(features);
}
