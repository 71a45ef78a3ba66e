/* Numbers and times as a person reads them. Each call returns its text by value. */
#pragma once

#include "report/values.h"

/* The widest that a count and a duration get, the mark of an estimate included. */
#define FORMAT_COUNT_WIDTH 5
#define FORMAT_DURATION_WIDTH 7

#define FORMAT_ABSENT "n/a"

struct formatted {
    char text[40];
};

/* 0, 9999, 12k, 1.2M. An estimate has a '~' and shortens from 1000 up: ~9.1k. */
struct formatted format_count(uint64_t count, bool estimated);
/* Every digit, in groups of three: 1,234,567. */
struct formatted format_exact(uint64_t count, bool estimated);
/* 0, 870ns, 45.0us, 2.1ms, 143ms, 1.25s, 12.5m, 3.2h. */
struct formatted format_duration(uint64_t nanoseconds, bool estimated);
/* 512B, 1.5kB, 240MB: powers of 1000. */
struct formatted format_bytes(uint64_t bytes, bool estimated);
/* `part` of `whole` in percent, without the sign: 0, <0.1, 9.6, 100. */
struct formatted format_percent(uint64_t part, uint64_t whole, bool estimated);
/* An amount as a metric keeps it, such as a timer's maximum, with its unit. */
struct formatted format_amount(int metric, uint64_t amount, bool estimated);
/* A counter, gauge or ratio, or a timer's sum, with its unit. */
struct formatted format_cell(int metric, const struct cell *cell);
/* The local time of day of a time since the epoch: 18:04:01 or 18:04:01.250. */
struct formatted format_clock(uint64_t time, bool milliseconds);
