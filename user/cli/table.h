/* What --help says. The parser, the man page and the completions derive from the same tables. */
#pragma once

#include <argp.h>

/* Keys of the options that have no letter. */
enum {
    OPTION_NAME = 256,
    OPTION_CGROUP,
    OPTION_ALL,
    OPTION_NO_CHILDREN,
    OPTION_USDT,
    OPTION_BUDGET,
    OPTION_CPU_SHARE,
    OPTION_JSON,
    OPTION_SLOW,
    OPTION_TRACE,
    OPTION_LISTEN,
    OPTION_OTLP,
    OPTION_STATSD,
    OPTION_DOGSTATSD,
    OPTION_DATADOG_NAMES,
    OPTION_SERVICE,
    OPTION_PER_PROCESS,
};

/*
 * A row without a name is a heading, and a row without a `doc` ends the table. A `key` below 256
 * is the option's letter. An `arg` of "FILE" names a file, and "PATH" a directory.
 */
extern const struct argp_option option_table[];

/* A row of NULLs ends a table of these. */
struct usage {
    const char *words; /* what follows "jitstat" */
    const char *doc;
};

extern const struct usage usage_table[];
extern const struct usage example_table[];

/* The words that choose a command, such as "top", by enum command. nullptr where there is none. */
extern const char *const command_words[];
extern const unsigned command_word_count;
