/* What real receivers cannot show: exact bucket edges, and the extremes of text. */
#include <math.h>
#include <otlp.pb-c.h>
#include <string.h>

#include "output/export/bounds.h"
#include "output/export/otlp/encode.h"
#include "output/export/prometheus/exposition.h"
#include "output/export/statsd/lines.h"
#include "output/rig.h"
#include "unit.h"

static struct options options;
static struct books books = {.options = &options};
static struct subject subject;
static struct values delta;
static struct outbox outbox = {.limit = 1 << 20};

static int set_up(void **)
{
    options = (struct options){};
    subject = (struct subject){.pid = 4194303, .runtime = "ruby", .service = "shop"};
    return 0;
}

static int tear_down(void **)
{
    books_free(&books);
    values_free(&delta);
    outbox_free(&outbox);
    return 0;
}

static void report(void)
{
    struct process_report process = {&subject, &delta, .duration = SECOND};

    books_add(&books, &(struct report){1000 * SECOND, SECOND, &process, 1, false});
}

static char *page(void)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    exposition_write(stream, &books);
    fclose(stream);
    return text;
}

static char *statsd(struct lines *lines)
{
    lines->outbox = &outbox;
    lines_begin(lines, &books, &books.accounts->source);
    lines_write(lines, &books.accounts->values);

    char *text = strndup(outbox_first(&outbox)->data, outbox_first(&outbox)->size);

    outbox_pop(&outbox);
    return text;
}

static void expect(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no %s in\n%s", part, text);
}

static void every_value_falls_between_its_bounds(void **)
{
    for (int metric = 0; metric < catalogue_size(); metric++)
        assert_in_range(bounds_of(metric).count, 1, BOUNDS_MAX);

    struct bounds bounds = bounds_of(METRIC_GC_PAUSE);

    for (size_t i = 0; i < bounds.count; i++) {
        uint64_t counts[BOUNDS_MAX + 1];
        uint64_t edge = (uint64_t)floor(bounds_edge(&bounds, i));

        values_time(&delta, METRIC_GC_PAUSE, nullptr, edge);
        values_time(&delta, METRIC_GC_PAUSE, nullptr, edge + 1);
        bounds_count(&bounds, values_find(&delta, METRIC_GC_PAUSE, nullptr), counts);
        assert_int_equal(counts[i], 1);
        assert_int_equal(counts[i + 1], 1);
        values_free(&delta);
    }
}

static void exponential_buckets_hold_their_values_at_any_scale(void **)
{
    struct otlp_config config = {.exponential = true};
    const uint64_t shortest[] = {SECOND / 2, 40 * MILLISECOND, 3 * MICROSECOND, 1};

    pairs_set(&config.attributes, "host.name", "host");
    for (size_t i = 0; i < ARRAY_SIZE(shortest); i++) {
        const uint64_t values[] = {0, shortest[i], SECOND, 70 * SECOND};

        for (size_t v = 0; v < ARRAY_SIZE(values); v++)
            values_time(&delta, METRIC_GC_PAUSE, nullptr, values[v]);
        report();
        otlp_encode(&books, &config, &outbox);

        const struct parcel *body = outbox_first(&outbox);
        Otlp__Request *request = otlp__request__unpack(nullptr, body->size, (uint8_t *)body->data);
        const Otlp__Exponential *point =
            request->sources[0]->batches[0]->metrics[0]->exponential_buckets->points[0];

        assert_int_equal(point->count, 4);
        assert_int_equal(point->zeros, 1);
        assert_in_range(point->positive->n_counts, 80, 160);
        for (size_t v = 1; v < ARRAY_SIZE(values); v++) {
            int index = (int)ceil(ldexp(log2((double)values[v] / SECOND), point->scale)) - 1;

            assert_int_equal(point->positive->counts[index - point->positive->offset], 1);
        }
        otlp__request__free_unpacked(request, nullptr);
        tear_down(nullptr);
    }
    pairs_free(&config.attributes);
}

static void a_label_stays_text(void **)
{
    values_cell(&delta, METRIC_JIT_EXITS, nullptr);
    values_cell(&delta, METRIC_JIT_EXITS, "a\"} 1\\|c,#é:.x")->sum = 3;
    report();

    auto_free char *scraped = page();
    auto_free char *tagged = statsd(&(struct lines){.tagged = true});
    auto_free char *plain = statsd(&(struct lines){});

    expect(scraped, "counter\njitstat_jit_exits_total{service=\"shop\",runtime=\"ruby\","
                    "reason=\"a\\\"} 1\\\\|c,#é:.x\"} 3\n# HELP");
    expect(tagged, "jitstat.jit.exits:3|c|#service:shop,runtime:ruby,reason:a\"} 1\\_c__é:.x\n");
    expect(plain, "jitstat.shop.ruby.jit.exits.a___1__c______x:3|c\n");
}

static void the_longest_line_fits_a_datagram(void **)
{
    struct lines lines = {.tagged = true};
    char name[1001] = "";

    for (int i = 0; i < 500; i++)
        strcat(name, "é");
    options.per_process = true;
    options.service = name;
    memset(subject.container, 'c', sizeof(subject.container) - 1);
    memset(subject.pod, 'p', sizeof(subject.pod) - 1);
    assert_false(lines_give_tag(&lines, "key", name));
    for (int added = 0; added < 2; added++) {
        int metric = added ? catalogue_add(name, KIND_TIMER, UNIT_SECONDS, "") : METRIC_JIT_COMPILE;

        values_time(&delta, metric, added ? nullptr : name, UINT64_MAX);
    }
    report();

    auto_free char *text = statsd(&lines);

    expect(text, ",pid:4194303,tier:é");
    for (char *line = strtok(text, "\n"); line; line = strtok(nullptr, "\n")) {
        assert_in_range(strlen(line) + 1, 1, 1432);
        assert_string_equal(strstr(line, "|c:") + 3, subject.container);
        assert_null(strstr(line, "\xc3,"));
        assert_null(strstr(line, "\xc3|"));
    }
}

/* The number of events that a receiver makes of the lines of one type. */
static double weigh(char *text, const char *type, bool truncates)
{
    double count = 0;

    for (char *line = strtok(text, "\n"); line; line = strtok(nullptr, "\n")) {
        const char *rate = strstr(line, "|@");
        double weight = rate ? 1 / strtod(rate + 2, nullptr) : 1;

        if (!strncmp(strchr(line, '|'), type, strlen(type)))
            count += truncates ? floor(weight) : weight;
    }
    return count;
}

static void weights_add_up_to_the_count(void **)
{
    for (int count = 1; count < 400; count++) {
        for (int i = 0; i < count; i++)
            values_time(&delta, METRIC_GC_PAUSE, nullptr,
                        i % 100 ? MILLISECOND : 81300 * MICROSECOND);
        report();

        auto_free char *tagged = statsd(&(struct lines){.tagged = true});
        auto_free char *plain = statsd(&(struct lines){});

        expect(tagged, "jitstat.gc.pause:0.0813|d|#");
        expect(plain, "jitstat.shop.ruby.gc.pause:81.3|ms");
        assert_int_equal(weigh(tagged, "|d", true), count);
        assert_float_equal(weigh(plain, "|ms", false), count, 1e-3);
        tear_down(nullptr);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_value_falls_between_its_bounds),
        TEST(exponential_buckets_hold_their_values_at_any_scale),
        TEST(a_label_stays_text),
        TEST(the_longest_line_fits_a_datagram),
        TEST(weights_add_up_to_the_count),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
