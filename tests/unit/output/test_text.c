#include <string.h>

#include "base/clock.h"
#include "output/rig.h"
#include "output/wrap.h"
#include "seeded.h"
#include "unit.h"

size_t __sanitizer_get_current_allocated_bytes(void);

static struct rig rig;

static int occurrences(const char *text, const char *part)
{
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

#define assert_has(text, part)                     \
    do {                                           \
        if (!strstr(text, part))                   \
            puts(text), fail_msg("no %s\n", part); \
    } while (0)

static void assert_fits(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        if (strcspn(line, "\n") > LINE_WIDTH)
            fail_msg("too wide: %.120s\n", line);
    }
    assert_null(strchr(text, '\033'));
}

static struct rig_process *attach(const char *runtime, pid_t pid, pid_t parent)
{
    struct rig_process *process = rig_add(&rig, runtime, pid, parent);

    rig_attach(&rig, process);
    return process;
}

static void collect(struct rig_process *process, const char *kind, uint64_t pause)
{
    struct stall stall = {METRIC_GC_PAUSE, process->subject.pid, 9, rig.time, pause, ""};

    strcpy(stall.detail, kind);
    values_cell(&process->delta, METRIC_GC_COLLECTIONS, kind)->sum++;
    values_time(&process->delta, METRIC_GC_PAUSE, nullptr, pause);
    findings_add_stall(&process->findings, &stall);
}

static void the_table_has_a_row_for_each_process_and_their_sum(void **)
{
    rig_open(&rig, "-o");

    struct rig_process *master = attach("ruby", 10, 1);
    struct rig_process *worker = attach("ruby", 11, 10);

    collect(master, "young", 2 * MILLISECOND);
    collect(worker, "full", 80 * MILLISECOND);
    collect(worker, "concurrent", 18 * MILLISECOND);
    *values_cell(&worker->delta, METRIC_JIT_EXITS, "opt_mult") =
        (struct cell){.sum = 9100, .estimated = true};
    values_cell(&worker->delta, METRIC_PROBE_COST, nullptr)->sum = 3 * MILLISECOND;

    auto_free char *text = rig_close(&rig);

    assert_has(text,
               "ruby 1.2, pid 10 and 1 worker; probes take up to 0.30% of a CPU\n"
               "TIME         PID YOUNG FULL   PAUSE     MAX WALL% COMPILES JIT-TIME INVAL EXITS\n"
               "22:13:21      10     1    0   2.0ms   2.0ms   0.2      n/a      n/a   n/a   n/a\n"
               "22:13:21      11     0 1+1c  98.0ms  80.0ms   9.8      n/a      n/a   n/a ~9.1k\n"
               "22:13:21     all     1 1+1c   100ms  80.0ms   5.0      n/a      n/a   n/a ~9.1k\n"
               "\nSummary, 1.00s: ruby 1.2, pid 10 and 1 worker\n"
               "\nWorst stalls\n"
               "  22:13:20.000  80.0ms gc.pause pid 11 tid 9: full\n");
    assert_has(text, "GC pauses       5.0%    100ms   most in pid 11: 9.8%, 98.0ms\n");
    assert_has(text, "~9,100   ~100%  opt_mult\ntotal exits: ~9100\n");
}

static void any_numbers_fit_and_the_header_repeats(void **)
{
    rig_open(&rig, "--cpu-share --usdt p:hit --usdt provider:a_long_begin,p:end -o");

    struct rig_process *process = attach("jvm", 4194303, 1);

    for_each_seed(100) {
        for (int metric = 0; metric < catalogue_size(); metric++) {
            const char *label = catalogue_get(metric)->label ? "young" : nullptr;

            values_time(&process->delta, metric, label, random_magnitude(40));
            values_cell(&process->delta, metric, label)->estimated = seed % 2;
        }
        rig_tick(&rig);
    }

    auto_free char *text = rig_close(&rig);

    assert_fits(text);
    assert_true(occurrences(text, "\nTIME ") >= 10);
    assert_has(text, "provider:a_long_begin     SUM     MAX");
    assert_null(strstr(text, "nan"));
}

static void without_exits_there_is_no_table_of_them(void **)
{
    rig_open(&rig, "-o");
    values_cell(&attach("ruby", 10, 1)->delta, METRIC_JIT_EXITS, nullptr);

    auto_free char *text = rig_close(&rig);

    assert_has(text, "\ntotal exits: 0\n");
    assert_null(strstr(text, "frequent"));
}

static void what_is_not_measured_has_a_reason_and_no_zero(void **)
{
    rig_open(&rig, "-o");

    struct rig_process *process = rig_add(&rig, "python", 10, 1);

    process->subject.unavailable[METRIC_JIT_EXITS] = "no JIT";
    process->subject.unavailable[METRIC_JIT_COMPILATIONS] = "no JIT";
    process->subject.advice[0] = "Turn it on.";
    rig_attach(&rig, process);

    auto_free char *text = rig_close(&rig);

    assert_int_equal(occurrences(text, "n/a jit.compilations, jit.exits: no JIT\n"), 2);
    assert_has(text, "Advice\n  - Turn it on.\n");
    assert_null(strstr(text, "total exits"));
}

static void only_the_twenty_most_frequent_exits_are_listed(void **)
{
    rig_open(&rig, "-o");

    struct rig_process *process = attach("ruby", 10, 1);

    for (int i = 1; i <= 24; i++) {
        auto_free char *label = alloc_format("op%d", i);

        values_cell(&process->delta, METRIC_JIT_EXITS, label)->sum = i;
    }

    auto_free char *text = rig_close(&rig);

    assert_int_equal(occurrences(text, "%  op"), 20);
    assert_has(text, "exits\n             24    8.0%  op24\n");
    assert_has(text, " op5\ntotal exits: 300\n");
}

static void totals_so_far_take_nothing_from_the_summary(void **)
{
    rig_open(&rig, "-o");

    struct rig_process *master = attach("ruby", 10, 1);
    struct rig_process *worker = attach("ruby", 11, 10);

    values_cell(&master->delta, METRIC_JIT_EXITS, "a")->sum = 1;
    values_cell(&worker->delta, METRIC_JIT_EXITS, "a")->sum = 20;
    worker->ended = true;
    rig_tick(&rig);
    rig_totals(&rig);
    values_cell(&master->delta, METRIC_JIT_EXITS, "a")->sum = 300;

    auto_free char *text = rig_close(&rig);

    assert_has(text, "total exits: 21\n");
    assert_has(text, "total exits: 321\n");
}

static void endless_workers_take_bounded_memory(void **)
{
    size_t settled = 0;

    rig_open(&rig, "-o");
    for (int i = 1; i <= 4000; i++) {
        struct rig_process *worker = attach("ruby", 100 + i, 10);
        auto_free char *name = alloc_format("name%04d", i);

        collect(worker, "young", MILLISECOND);
        values_cell(&worker->delta, METRIC_JIT_EXITS, name)->sum = 1;
        values_cell(&worker->delta, METRIC_YJIT_ALLOC_SIZE, nullptr)->sum = 512;
        findings_rank(&worker->findings, RANKING_EXITS, name, 1, false);
        worker->ended = true;
        rig_tick(&rig);
        if (i == 2000)
            settled = __sanitizer_get_current_allocated_bytes();
    }
    assert_true(__sanitizer_get_current_allocated_bytes() <= settled + 1024);

    auto_free char *text = rig_close(&rig);

    assert_has(text, "total exits: 4000\n");
    assert_has(text, " 512B\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_has_a_row_for_each_process_and_their_sum),
        cmocka_unit_test(any_numbers_fit_and_the_header_repeats),
        cmocka_unit_test(without_exits_there_is_no_table_of_them),
        cmocka_unit_test(what_is_not_measured_has_a_reason_and_no_zero),
        cmocka_unit_test(only_the_twenty_most_frequent_exits_are_listed),
        cmocka_unit_test(totals_so_far_take_nothing_from_the_summary),
        cmocka_unit_test(endless_workers_take_bounded_memory),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
