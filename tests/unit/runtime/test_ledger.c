#include "runtime/ledger.h"
#include "unit.h"

static uint64_t counter;

static bool sample_counter(const struct instance *instance)
{
    sink_total(instance->sink, METRIC_GC_COLLECTIONS, "young", counter);
    return true;
}

static void record_pause(const struct instance *instance, const struct tally *tally)
{
    sink_count(instance->sink, METRIC_JIT_EXITS, "a\033b", tally->count);
    sink_timer(instance->sink, METRIC_GC_PAUSE, nullptr, "full");
}

/* What a sample of the counter at `total` adds to an interval. */
static uint64_t gain(struct sink *sink, enum sample_kind kind, uint64_t total)
{
    counter = total;
    ledger_reset(sink);
    ledger_sample(&(struct instance){.sink = sink}, &(struct runtime){.sample = sample_counter},
                  kind);

    const struct cell *cell = values_find(&sink->delta, METRIC_GC_COLLECTIONS, "young");

    return cell ? cell->sum : 0;
}

static void totals_become_deltas(void **)
{
    struct sink sink = {};

    assert_int_equal(gain(&sink, SAMPLE_BASELINE, 100), 0);
    assert_int_equal(gain(&sink, SAMPLE_RUNNING, 107), 7);
    assert_int_equal(gain(&sink, SAMPLE_RUNNING, 107), 0);
    /* The runtime has reset it. */
    assert_int_equal(gain(&sink, SAMPLE_RUNNING, 5), 5);
    /* A copy that is older than the sample before is no reset. */
    assert_int_equal(gain(&sink, SAMPLE_FINAL, 4), 0);
    ledger_free(&sink);
}

static void scaling_single_events_keeps_the_fraction(void **)
{
    struct sink sink = {};
    struct tally tally = {.count = 1, .sum = 1000, .max = 1000, .bucket = 160};

    for (int i = 0; i < 100; i++)
        ledger_record(&(struct instance){.sink = &sink}, record_pause, &tally, 1.25);

    const struct cell *exits = values_find(&sink.delta, METRIC_JIT_EXITS, "a?b");
    const struct cell *pauses = values_find(&sink.delta, METRIC_GC_PAUSE, nullptr);

    assert_true(exits->estimated && pauses->estimated);
    assert_int_equal(exits->sum, 125);
    assert_int_equal(pauses->count, 125);
    assert_int_equal(pauses->sum, 125000);
    assert_int_equal(pauses->max, 1000);
    ledger_free(&sink);
}

static void a_preview_counts_nothing(void **)
{
    struct sink sink = {};
    struct tally tally = {.pid = 5, .count = 1, .sum = 1000, .max = 1000};
    struct stall stall;

    assert_true(ledger_preview(&(struct instance){.sink = &sink}, record_pause, &tally, &stall));
    assert_string_equal(stall.detail, "full");
    assert_int_equal(stall.duration, 1000);
    assert_int_equal(sink.delta.series.count + sink.findings.stalls.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_become_deltas),
        cmocka_unit_test(scaling_single_events_keeps_the_fraction),
        cmocka_unit_test(a_preview_counts_nothing),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
