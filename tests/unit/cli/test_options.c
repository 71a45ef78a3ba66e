#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "catalogue.h"
#include "cli/options.h"
#include "unit.h"

static struct options options;
static struct error error;

static int parse(const char *line)
{
    static char words[256];
    static char *argv[32];
    int argc = 0;

    options_free(&options);
    snprintf(words, sizeof(words), "jitstat %s", line);
    for (char *word = strtok(words, " "); word; word = strtok(nullptr, " "))
        argv[argc++] = word;
    argv[argc] = nullptr;
    return options_parse(argc, argv, &options, &error);
}

#define accept(line) assert_int_equal(parse(line), 0)

static void defaults_and_times(void **)
{
    accept("7 8 7");
    assert_int_equal(options.selection.pids.count, 2);
    assert_int_equal(options.interval, SECOND);
    assert_true(options.budget == 0.01 && options.selection.children);
    accept("7 -i 0.5 --budget off");
    assert_int_equal(options.interval, 500 * MILLISECOND);
    assert_true(options.budget == 0);
    accept("-i2m 7");
    assert_int_equal(options.interval, 120 * SECOND);
    accept("--interval=0.01 7");
    assert_int_equal(options.interval, 10 * MILLISECOND);
}

static void a_url_is_optional(void **)
{
    accept("--otlp http://localhost:1 --dogstatsd=unix:///a 7");
    assert_string_equal(options.otlp, "http://localhost:1");
    assert_string_equal(options.dogstatsd, "unix:///a");
    accept("--otlp --dogstatsd 7");
    assert_string_equal(options.otlp, "");
    assert_string_equal(options.dogstatsd, "");
    assert_int_equal(options.selection.pids.items[0], 7);
    accept("--dogstatsd localhost:1 --otlp -- true");
    assert_string_equal(options.otlp, "");
    assert_string_equal(options.dogstatsd, "localhost:1");
}

static void commands_keep_their_words(void **)
{
    accept("--json -- ruby --help -- top");
    assert_int_equal(options.command, COMMAND_WATCH);
    assert_string_equal(options.selection.command[1], "--help");
    assert_null(options.selection.command[4]);
    accept("top");
    assert_true(options.command == COMMAND_TOP && options.selection.all);
    accept("doctor 7");
    assert_true(options.command == COMMAND_DOCTOR && !options.selection.all);
    accept("doctor --help");
    assert_int_equal(options.command, COMMAND_HELP);
}

static void the_kernel_is_asked_for_the_events_that_outputs_want(void **)
{
    accept("7");
    assert_int_equal(options.stall_threshold, STALLS_OFF);
    accept("7 --trace t");
    assert_int_equal(options.stall_threshold, 0);
    accept("7 --trace t --slow 5ms");
    assert_int_equal(options.stall_threshold, 5 * MILLISECOND);
}

static void usdt_adds_metrics(void **)
{
    accept("7 --usdt p:hit --usdt p:begin,q:end --usdt p:hit");
    assert_int_equal(options.usdt.count, 2);

    const struct metric *counter = catalogue_get(options.usdt.items[0].metric);
    const struct metric *timer = catalogue_get(options.usdt.items[1].metric);

    assert_string_equal(counter->name, "usdt.p.hit");
    assert_int_equal(counter->kind, KIND_COUNTER);
    assert_string_equal(timer->name, "usdt.p.begin");
    assert_int_equal(timer->kind, KIND_TIMER);
    assert_string_equal(options.usdt.items[1].end.provider, "q");
}

static void wrong_usage_names_its_cause(void **)
{
    static const char *const cases[][2] = {
        {"", "nothing to watch"},
        {"7 --bogus=secret", "unknown option --bogus;"},
        {"7 -qx", "unknown option -x"},
        {"--otlp 7 -x", "unknown option -x"},
        {"7 --s", "ambiguous option --s"},
        {"7 -i", "--interval needs a value"},
        {"7 --trace", "--trace needs a value"},
        {"7 --service=", "--service needs a value"},
        {"7 --json=1", "--json takes no value"},
        {"7 -i 9ms", "at least 10ms"},
        {"7 -i 25h", "at most 24h"},
        {"7 -i nan", "takes a time"},
        {"7 -i 1e3", "takes a time"},
        {"7 --slow -1", "takes a time"},
        {"7 -c 0", "--count"},
        {"7 -c 99999999999999999999", "--count"},
        {"7 --budget 0", "--budget"},
        {"7 --budget 101", "--budget"},
        {"0", "not a PID"},
        {"4294967303", "not a PID"},
        {"puma", "select by --name"},
        {"--name (", "regular expression"},
        {"7 --all", "more than one way"},
        {"--", "no command"},
        {"doctor", "one PID"},
        {"doctor 7 8", "one PID"},
        {"metrics 7", "no process"},
        {"top --json", "terminal"},
        {"7 --quiet", "no output"},
        {"7 --datadog-names", "add --dogstatsd"},
        {"7 -o a --trace a", "same file"},
        {"7 --usdt p", "not a probe"},
        {"7 --usdt p:", "not a probe"},
        {"7 --usdt p:a,", "not a probe"},
        {"7 --usdt p:a,p:b,p:c", "not a probe"},
        {"7 --usdt p:a,p:a", "name two"},
        {"7 --usdt p:a --usdt p:a,p:b", "metric usdt.p.a"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        if (parse(cases[i][0]) != -EINVAL || !strstr(error.text, cases[i][1]))
            fail_msg("%s: %s\n", cases[i][0], error.text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_and_times),
        cmocka_unit_test(a_url_is_optional),
        cmocka_unit_test(commands_keep_their_words),
        cmocka_unit_test(the_kernel_is_asked_for_the_events_that_outputs_want),
        cmocka_unit_test(usdt_adds_metrics),
        cmocka_unit_test(wrong_usage_names_its_cause),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
