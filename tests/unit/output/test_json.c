#include <json.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/json_text.h"
#include "output/rig.h"
#include "seeded.h"
#include "unit.h"

static struct rig rig;

static struct json_object *parse_strictly(const char *text)
{
    struct json_tokener *tokener = json_tokener_new();

    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

    struct json_object *object = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);

    json_tokener_free(tokener);
    assert_non_null(object);
    return object;
}

static void assert_member(const char *text, const char *pointer, const char *expected)
{
    struct json_object *object = parse_strictly(text);
    struct json_object *member;

    assert_int_equal(json_pointer_get(object, pointer, &member), 0);
    assert_string_equal(json_object_get_string(member), expected);
    json_object_put(object);
}

static void records_have_the_documented_form(void **)
{
    rig_open(&rig, "--json --slow 1ms -o");

    struct rig_process *process = rig_add(&rig, "ruby", 7, 1);

    process->subject.unavailable[METRIC_JIT_FAILURES] = "no JIT";
    rig_attach(&rig, process);
    rig_stall(&rig, &(struct stall){METRIC_GC_PAUSE, 7, 8, rig.time + 1500, 81300000, "full"});
    rig_totals(&rig);
    values_cell(&process->delta, METRIC_GC_COLLECTIONS, "young")->sum = 8;
    values_cell(&process->delta, METRIC_GC_COLLECTIONS, "full")->sum = 1;
    values_cell(&process->delta, METRIC_GC_PAUSE, nullptr);
    values_time(&process->delta, METRIC_JIT_COMPILE, "c1", 40000);
    *values_cell(&process->delta, METRIC_JIT_EXITS, nullptr) =
        (struct cell){.sum = 5, .estimated = true};
    values_cell(&process->delta, METRIC_YJIT_RATIO, nullptr);

    auto_free char *text = rig_close(&rig);

#define TIMER "\"count\":1,\"sum\":0.00004,\"max\":0.00004,\"p50\":0.00004,\"p99\":0.00004"
#define BODY                                                                                 \
    "\"time\":\"2023-11-14T22:13:21.000000Z\",\"seconds\":1,\"pid\":7,\"runtime\":\"ruby\"," \
    "\"metrics\":{\"gc.collections\":{\"value\":9,\"by\":{\"full\":1,\"young\":8}},"         \
    "\"gc.pause\":{\"count\":0,\"sum\":0,\"max\":0,\"p50\":0,\"p99\":0},"                    \
    "\"jit.compile\":{" TIMER ",\"by\":{\"c1\":{" TIMER "}}},"                               \
    "\"jit.exits\":{\"value\":5,\"by\":{},\"estimated\":true}}}\n"
    assert_string_equal(
        text, "{\"type\":\"attach\",\"time\":\"2023-11-14T22:13:20.000000Z\",\"pid\":7,"
              "\"runtime\":\"ruby\",\"version\":\"1.2\",\"unavailable\":{\"jit.failures\":\"no "
              "JIT\"}}\n"
              "{\"type\":\"event\",\"time\":\"2023-11-14T22:13:20.000001Z\",\"pid\":7,\"tid\":8,"
              "\"name\":\"gc.pause\",\"seconds\":0.0813,\"detail\":\"full\"}\n"
              "{\"type\":\"subtotal\",\"time\":\"2023-11-14T22:13:20.000000Z\",\"seconds\":0,"
              "\"pid\":7,\"runtime\":\"ruby\",\"metrics\":{}}\n"
              "{\"type\":\"interval\"," BODY "{\"type\":\"total\"," BODY);
}

static void decimals_are_exact(void **)
{
    for_each_seed(5000) {
        uint64_t amount = seed % 2 ? random_magnitude(64) : random_below(100) * MILLISECOND * 50;
        char got[64] = "";
        char expected[64];
        FILE *out = fmemopen(got, sizeof(got), "w");
        char *end = expected + sprintf(expected, "%llu.%09llu", amount / SECOND, amount % SECOND);

        json_put_seconds(out, amount);
        fclose(out);
        while (end[-1] == '0')
            end--;
        end[end[-1] == '.' ? -1 : 0] = '\0';
        assert_string_equal(got, expected);
    }
}

static void fill_with_hostile_text(char *text, size_t size)
{
    static const char *const pieces[] = {"\"",           "\\", "\n", "\033[2J", "é",           "😀",
                                         "\xed\xa0\x80", "%s", "}",  "/",       "\xe2\x80\xae"};
    size_t length = 0;

    for (uint64_t count = random_below(size / 4); count--;) {
        if (random_below(2))
            text[length++] = (char)(1 + random_below(255));
        else
            length = stpcpy(text + length, pieces[random_below(ARRAY_SIZE(pieces))]) - text;
    }
    text[length] = '\0';
}

static void any_text_comes_back_as_it_went_in(void **)
{
    for_each_seed(200) {
        struct stall stall = {.metric = METRIC_GC_PAUSE};
        bool traced = seed % 2;

        fill_with_hostile_text(stall.detail, sizeof(stall.detail));
        text_clean(stall.detail);
        for (const char *at = stall.detail; *at; at++)
            assert_true((unsigned char)*at >= ' ');
        rig_open(&rig, traced ? "--quiet --trace" : "--json --slow 0 -o");
        rig_stall(&rig, &stall);

        auto_free char *text = rig_close(&rig);

        assert_member(text, traced ? "/traceEvents/0/args/detail" : "/detail", stall.detail);
    }
}

static void a_trace_puts_a_delta_where_its_interval_began(void **)
{
    rig_open(&rig, "--quiet --trace");

    struct rig_process *process = rig_add(&rig, "ruby", 7, 1);

    rig_attach(&rig, process);
    values_time(&process->delta, METRIC_GC_PAUSE, nullptr, 250 * MILLISECOND);
    values_cell(&process->delta, METRIC_JIT_EXITS, nullptr);
    rig_tick(&rig);
    values_cell(&process->delta, METRIC_GC_PAUSE, nullptr);

    auto_free char *text = rig_close(&rig);

    assert_member(text, "/traceEvents/0/args/name", "app (ruby 1.2)");
    assert_member(text, "/traceEvents/1/ts", "1700000000000000");
    assert_member(text, "/traceEvents/1/args/seconds", "0.25");
    assert_member(text, "/traceEvents/2/args/seconds", "0");
    assert_null(strstr(text, "jit.exits"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_have_the_documented_form),
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(any_text_comes_back_as_it_went_in),
        cmocka_unit_test(a_trace_puts_a_delta_where_its_interval_began),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
