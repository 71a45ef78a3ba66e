#include <string.h>

#include "base/clock.h"
#include "report/format.h"
#include "seeded.h"
#include "unit.h"

#define assert_text(call, expected) assert_string_equal((call).text, expected)

static void rounding_moves_on_to_the_next_unit(void **)
{
    assert_text(format_count(9999, false), "9999");
    assert_text(format_count(9100, true), "~9.1k");
    assert_text(format_count(9960, true), "~10k");
    assert_text(format_count(999600, false), "1.0M");
    assert_text(format_exact(1234567, true), "~1,234,567");
    assert_text(format_exact(100, false), "100");
    assert_text(format_duration(0, false), "0");
    assert_text(format_duration(81300 * MICROSECOND, false), "81.3ms");
    assert_text(format_duration(99960 * MICROSECOND, false), "100ms");
    assert_text(format_duration(SECOND - 1, false), "1.00s");
    assert_text(format_duration(150 * SECOND, true), "~2.5m");
    assert_text(format_bytes(1500, false), "1.5kB");
}

static void a_share_is_never_nan_nor_a_false_zero(void **)
{
    assert_text(format_percent(0, 0, false), "0");
    assert_text(format_percent(1, 0, false), "n/a");
    assert_text(format_percent(1, SECOND, false), "<0.1");
    assert_text(format_percent(96, 1000, false), "9.6");
    assert_text(format_percent(5, 5, false), "100");
    assert_text(format_cell(METRIC_YJIT_RATIO, &(struct cell){}), "n/a");
}

static void every_number_fits_its_column(void **)
{
    for_each_seed(20000) {
        uint64_t value = seed == 1 ? UINT64_MAX : random_magnitude(64);
        bool estimated = seed % 2;

        assert_true(strlen(format_count(value, estimated).text) <= FORMAT_COUNT_WIDTH);
        assert_true(strlen(format_duration(value, estimated).text) <= FORMAT_DURATION_WIDTH);
        assert_true(strlen(format_percent(value, SECOND, estimated).text) <= FORMAT_COUNT_WIDTH);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rounding_moves_on_to_the_next_unit),
        cmocka_unit_test(a_share_is_never_nan_nor_a_false_zero),
        cmocka_unit_test(every_number_fits_its_column),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
