/*
 * JSON values, written straight to a stream. json-c does the quoting; building a tree of its
 * objects for each process and tick would cost more than all the rest of jitstat.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "report/values.h"

void json_put_string(FILE *out, const char *text);
/* Writes the text before a key, the key and its colon. */
void json_put_key(FILE *out, const char *before, const char *key);
/* Writes `amount` over 10 to the power `decimals`, exactly. */
void json_put_decimal(FILE *out, uint64_t amount, int decimals);
/* An amount as a metric keeps it, in the unit that users see. */
void json_put_amount(FILE *out, int metric, uint64_t amount);
/* A counter, gauge or ratio, or a timer's sum. A ratio of nothing is null. */
void json_put_value(FILE *out, int metric, const struct cell *cell);
/* RFC 3339, in UTC and to the microsecond. */
void json_put_time(FILE *out, uint64_t time);

#define json_put(out, text) fputs_unlocked(text, out)
#define json_put_integer(out, number) json_put_decimal(out, number, 0)
#define json_put_seconds(out, nanoseconds) json_put_decimal(out, nanoseconds, 9)
