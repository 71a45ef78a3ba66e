/* The command line. Strings point into argv or the options' own memory; nullptr means not given. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "base/error.h"

#define STALLS_OFF UINT64_MAX

enum command {
    COMMAND_WATCH,
    COMMAND_TOP,
    COMMAND_DOCTOR,
    COMMAND_METRICS,
    COMMAND_HELP,
    COMMAND_VERSION,
};

struct probe_name {
    char *provider;
    char *name;
};

/* One --usdt. */
struct usdt_request {
    int metric; /* already in the catalogue */
    struct probe_name begin;
    struct probe_name end; /* NULLs if it only counts */
};

struct selection {
    VECTOR(pid_t) pids; /* without repeats */
    char **command;     /* what follows --, ending with nullptr */
    const char *name;   /* an extended regular expression */
    const char *cgroup;
    bool all;
    bool children;
};

struct options {
    enum command command;
    struct selection selection;
    VECTOR(struct usdt_request) usdt;
    uint64_t interval;
    uint64_t count; /* 0 for no limit */
    double budget;  /* as a fraction of one CPU; 0 for off */
    bool cpu_share;

    bool json;
    bool quiet;
    const char *output;
    uint64_t slow;            /* STALLS_OFF without --slow */
    uint64_t stall_threshold; /* the shortest event that any output wants, or STALLS_OFF */
    const char *trace;

    const char *listen;
    const char *otlp; /* "" when given without a URL */
    const char *statsd;
    const char *dogstatsd; /* "" when given without a URL */
    const char *service;
    bool datadog_names;
    bool per_process;
};

/* Prints nothing. Returns -EINVAL for wrong usage. Call options_free() either way. */
int options_parse(int argc, char **argv, struct options *options, struct error *error);
void options_free(struct options *options);
