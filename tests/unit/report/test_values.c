#include <math.h>
#include <stdio.h>

#include "bucket.h"
#include "output/rig.h"
#include "seeded.h"
#include "unit.h"

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void a_value_lies_between_the_edges_of_its_bucket(void **)
{
    for_each_seed(20000) {
        uint64_t value = random_magnitude(64) ?: 1;
        uint32_t bucket = bucket_of(value);

        assert_in_range(bucket, 1, BUCKET_COUNT - 1);
        assert_true((double)value <= bucket_edge(bucket) * (1 + 1e-12));
        assert_true((double)value > bucket_edge(bucket - 1) * (1 - 1e-12));
    }
}

static void quantiles_are_within_five_percent(void **)
{
    static uint64_t samples[2000];

    for_each_seed(300) {
        size_t count = 1 + random_below(seed % 3 ? ARRAY_SIZE(samples) : 10);
        uint64_t floor = seed % 2 ? random_magnitude(34) : 0;
        unsigned bits = 1 + random_below(40);
        struct values values = {};
        struct cell sum;

        for (size_t i = 0; i < count; i++) {
            samples[i] = floor + random_magnitude(bits);
            values_time(&values, METRIC_JIT_COMPILE, i % 2 ? "a" : "b", samples[i]);
        }
        qsort(samples, count, sizeof(*samples), ascending);
        assert_true(values_sum(&values, METRIC_JIT_COMPILE, &sum));
        assert_int_equal(sum.count, count);
        assert_int_equal(sum.max, samples[count - 1]);
        for (size_t percent = 1; percent <= 100; percent++) {
            double truth = (double)samples[(count * percent + 99) / 100 - 1];
            uint64_t got = cell_quantile(&sum, (double)percent / 100);

            assert_true(fabs((double)got - truth) <= 0.05 * truth);
            assert_true(got <= sum.max);
        }
        cell_free(&sum);
        values_free(&values);
    }
}

static void deltas_sum_to_the_total_whatever_the_labels(void **)
{
    for_each_seed(30) {
        uint64_t labels = 1 + random_below(3 * VALUES_LABEL_MAX);
        uint64_t truth = 0;
        struct values total = {};
        struct cell sum;

        for (int tick = 0; tick < 20; tick++) {
            struct values delta = {};

            for (uint64_t events = random_below(400) + 1; events--;) {
                auto_free char *label = alloc_format("%lu", random_below(labels));
                uint64_t amount = random_magnitude(40);

                values_cell(&delta, METRIC_JIT_EXITS, amount % 9 ? label : nullptr)->sum += amount;
                truth += amount;
            }
            values_advance(&total, &delta);
            values_free(&delta);
        }
        assert_true(values_sum(&total, METRIC_JIT_EXITS, &sum));
        assert_int_equal(sum.sum, truth);
        assert_true(total.series.count <= VALUES_LABEL_MAX + 2);
        values_free(&total);
    }
}

static void gauges_add_over_processes_and_are_replaced_over_time(void **)
{
    struct values total = {};
    struct values delta = {};

    values_cell(&delta, METRIC_YJIT_ALLOC_SIZE, nullptr)->sum = 7;
    values_merge(&total, &delta);
    values_merge(&total, &delta);
    assert_int_equal(values_find(&total, METRIC_YJIT_ALLOC_SIZE, nullptr)->sum, 14);
    values_advance(&total, &delta);
    assert_int_equal(values_find(&total, METRIC_YJIT_ALLOC_SIZE, nullptr)->sum, 7);
    values_drop(&delta, METRIC_YJIT_ALLOC_SIZE);
    values_advance(&total, &delta);
    assert_null(values_first(&total, METRIC_YJIT_ALLOC_SIZE));
    values_free(&delta);
    values_free(&total);
}

static void a_ratio_is_formed_from_sums_and_is_never_nan(void **)
{
    struct cell cell = {};
    double value;

    assert_false(cell_value(METRIC_YJIT_RATIO, &cell, &value));
    cell_merge(&cell, &(struct cell){.sum = 1, .count = 1});
    cell_merge(&cell, &(struct cell){.sum = 0, .count = 3});
    assert_true(cell_value(METRIC_YJIT_RATIO, &cell, &value));
    assert_true(value == 25);
}

static void a_total_never_wraps(void **)
{
    struct cell cell = {.sum = UINT64_MAX - 1};

    cell_merge(&cell, &(struct cell){.sum = 5, .estimated = true});
    assert_int_equal(cell.sum, UINT64_MAX);
    assert_true(cell.estimated);
}

static void findings_keep_the_longest_stalls_of_each_metric(void **)
{
    struct findings findings = {};

    findings_add_stall(&findings, &(struct stall){.metric = METRIC_GC_PAUSE, .duration = 1});
    for (uint64_t i = 0; i < 101; i++)
        findings_add_stall(&findings,
                           &(struct stall){.metric = METRIC_JIT_COMPILE, .duration = i * 37 % 101});
    assert_int_equal(findings.stalls.count, FINDINGS_STALLS + 1);
    for (int i = 0; i < FINDINGS_STALLS; i++)
        assert_int_equal(findings.stalls.items[i].duration, 100 - i);
    assert_int_equal(findings.stalls.items[FINDINGS_STALLS].metric, METRIC_GC_PAUSE);
    findings_free(&findings);
}

static void a_full_ranking_keeps_its_leader_exact(void **)
{
    struct findings findings = {};
    const struct rank *leader = nullptr;

    for (int i = 0; i < 3 * RANKING_MAX; i++) {
        auto_free char *name = alloc_format("method %d", i);

        findings_rank(&findings, RANKING_EXITS, "hot", 2, false);
        findings_rank(&findings, RANKING_EXITS, name, 1, false);
    }
    assert_int_equal(findings.rankings[RANKING_EXITS].count, RANKING_MAX);
    vector_each(rank, &findings.rankings[RANKING_EXITS])
        leader = leader && leader->value > rank->value ? leader : rank;
    assert_string_equal(leader->name, "hot");
    assert_int_equal(leader->value, 6 * RANKING_MAX);
    assert_false(leader->estimated);
    findings_free(&findings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_lies_between_the_edges_of_its_bucket),
        cmocka_unit_test(quantiles_are_within_five_percent),
        cmocka_unit_test(deltas_sum_to_the_total_whatever_the_labels),
        cmocka_unit_test(gauges_add_over_processes_and_are_replaced_over_time),
        cmocka_unit_test(a_ratio_is_formed_from_sums_and_is_never_nan),
        cmocka_unit_test(a_total_never_wraps),
        cmocka_unit_test(findings_keep_the_longest_stalls_of_each_metric),
        cmocka_unit_test(a_full_ranking_keeps_its_leader_exact),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
