#include <stdio.h>
#include <string.h>

#include "output/export/books.h"
#include "unit.h"

static struct options options;
static struct books books;

static int set_up(void **)
{
    options = (struct options){};
    books = (struct books){.options = &options, .time = 1000 * SECOND};
    return 0;
}

static int tear_down(void **)
{
    books_free(&books);
    return books.services || books.transient || books.ended;
}

static void pass(uint64_t duration, const struct process_report *processes, size_t count)
{
    books_add(&books, &(struct report){books.time + duration, duration, processes, count, false});
}

/* One second in which a process collects once and has 100 live objects. */
static void collect(const struct subject *subject, bool ended)
{
    struct values delta = {};

    values_cell(&delta, METRIC_GC_COLLECTIONS, "full")->sum = 1;
    values_cell(&delta, METRIC_RUBY_LIVE_SLOTS, nullptr)->sum = 100;
    pass(SECOND, &(struct process_report){subject, &delta, .duration = SECOND, .ended = ended}, 1);
    values_free(&delta);
}

static struct subject worker(pid_t pid)
{
    return (struct subject){.pid = pid, .runtime = "ruby", .service = "shop", .program = "puma"};
}

static uint64_t sum_of(int metric)
{
    uint64_t sum = 0;

    books_each(account, &books) {
        values_each_of(series, &account->values, metric)
            sum += series->cell.sum;
    }
    return sum;
}

static void a_service_runs_on_across_restarts_but_its_levels_do_not(void **)
{
    struct subject first = worker(1), second = worker(2);

    collect(&first, false);
    assert_int_equal(sum_of(METRIC_RUBY_LIVE_SLOTS), 100);
    collect(&first, true);
    assert_null(values_first(&books.accounts->values, METRIC_RUBY_LIVE_SLOTS));
    pass(10 * BOOKS_LINGER, nullptr, 0);
    books_expire(&books);
    collect(&second, false);
    assert_int_equal(HASH_COUNT(books.accounts), 1);
    assert_int_equal(sum_of(METRIC_GC_COLLECTIONS), 3);
    assert_int_equal(sum_of(METRIC_RUBY_LIVE_SLOTS), 100);
    assert_int_equal(sum_of(METRIC_WATCH_TIME), 3 * SECOND);
    assert_int_equal(books.accounts->start, 1000 * SECOND);
}

static void short_lived_processes_and_containers_are_bounded_and_all_counted(void **state)
{
    for (int containers = 0; containers < 2; containers++) {
        options.per_process = !containers;
        for (int i = 1; i <= 1000; i++) {
            struct subject subject = worker(i);

            if (containers)
                snprintf(subject.container, sizeof(subject.container), "%064x", i);
            collect(&subject, true);
            assert_int_equal(sum_of(METRIC_GC_COLLECTIONS), i);
        }
        assert_int_equal(HASH_COUNT(books.accounts), BOOKS_ENDED_MAX + 1);
        pass(BOOKS_LINGER, nullptr, 0);
        books_expire(&books);
        assert_int_equal(HASH_COUNT(books.accounts), 1);
        assert_string_equal(books.accounts->source.service, "shop");
        assert_int_equal(tear_down(state), 0);
    }
}

static void an_ended_process_waits_for_scrapers(void **)
{
    struct subject subject = worker(7);

    options.per_process = true;
    collect(&subject, true);
    pass(BOOKS_LINGER - 1, nullptr, 0);
    books_expire(&books);
    assert_int_equal(sum_of(METRIC_GC_COLLECTIONS), 1);
    pass(1, nullptr, 0);
    books_expire(&books);
    assert_null(books.accounts);
}

static void services_past_the_limit_are_other_until_there_is_room(void **)
{
    struct subject subject = worker(1);

    for (int i = 0; i < 1000; i++) {
        snprintf(subject.service, sizeof(subject.service), "job-%d", i);
        collect(&subject, true);
    }
    assert_int_equal(HASH_COUNT(books.accounts), BOOKS_SERVICES_MAX + 1);
    assert_int_equal(sum_of(METRIC_GC_COLLECTIONS), 1000);
    books_expire(&books);
    collect(&subject, false);
    books_each(account, &books) {
        assert_int_equal(account->live, !strcmp(account->source.service, "job-999"));
    }
    assert_int_equal(sum_of(METRIC_WATCH_PROCESSES), 1);
}

static void a_delta_starts_where_the_last_ended(void **)
{
    struct subject subject = worker(1);

    collect(&subject, false);
    books_settle(&books, true);
    collect(&subject, false);
    collect(&subject, false);
    assert_int_equal(books.accounts->start, 1001 * SECOND);
    assert_int_equal(sum_of(METRIC_GC_COLLECTIONS), 2);
    assert_int_equal(sum_of(METRIC_RUBY_LIVE_SLOTS), 100);
}

static void ratios_come_from_sums_and_estimates_are_counted(void **)
{
    struct subject subjects[] = {worker(1), worker(2)};
    struct values deltas[2] = {};
    double percent;

    *values_cell(&deltas[0], METRIC_YJIT_RATIO, nullptr) = (struct cell){.count = 10, .sum = 10};
    *values_cell(&deltas[1], METRIC_YJIT_RATIO, nullptr) = (struct cell){.count = 90, .sum = 0};
    values_cell(&deltas[1], METRIC_JIT_EXITS, "a")->estimated = true;
    values_cell(&deltas[1], METRIC_JIT_EXITS, "b")->estimated = true;
    pass(SECOND,
         (struct process_report[]){{.subject = &subjects[0], .delta = &deltas[0]},
                                   {.subject = &subjects[1], .delta = &deltas[1]}},
         2);

    const struct values *values = &books.accounts->values;

    assert_true(
        cell_value(METRIC_YJIT_RATIO, values_find(values, METRIC_YJIT_RATIO, nullptr), &percent));
    assert_float_equal(percent, 10, 1e-9);
    assert_int_equal(values_find(values, METRIC_WATCH_ESTIMATES, "jit.exits")->sum, 1);
    values_free(&deltas[0]);
    values_free(&deltas[1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_service_runs_on_across_restarts_but_its_levels_do_not),
        TEST(short_lived_processes_and_containers_are_bounded_and_all_counted),
        TEST(an_ended_process_waits_for_scrapers),
        TEST(services_past_the_limit_are_other_until_there_is_room),
        TEST(a_delta_starts_where_the_last_ended),
        TEST(ratios_come_from_sums_and_estimates_are_counted),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
