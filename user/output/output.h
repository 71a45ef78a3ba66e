/* An output turns reports into text or packets. It knows nothing of runtimes or BPF. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "cli/options.h"
#include "report/report.h"

struct event_base;

struct output_context {
    const struct options *options;
    struct event_base *loop; /* event_base_loopbreak() on it ends jitstat normally */
    FILE *stream;            /* standard output, or the file of -o; flushed after each call */
    int fd;                  /* where the stream goes, to ask whether that is a terminal */
};

/*
 * All but `wanted`, `open` and `close` may be nullptr. A negative return ends jitstat with the
 * error's text: with status 2 for -EINVAL from `open`, and otherwise 1. No call may wait for a
 * peer.
 */
struct output_ops {
    bool (*wanted)(const struct options *options);
    int (*open)(const struct output_context *context, void **self, struct error *error);
    /* A process's probes are live. */
    int (*attach)(void *self, const struct subject *subject, struct error *error);
    int (*report)(void *self, const struct report *report, struct error *error);
    /* An event of at least options->stall_threshold, soon after it ended. */
    int (*stall)(void *self, const struct stall *stall, struct error *error);
    /* SIGUSR1 or SIGQUIT: the totals up to now. Its deltas come again in the next report. */
    int (*totals)(void *self, const struct report *report, struct error *error);
    /* Follows the last report, if there was any, with the loop stopped. Frees `self`. */
    int (*close)(void *self, struct error *error);
};

/* Every output that the options ask for, driven as one. Close it before freeing the loop. */
struct outputs;

int outputs_open(const struct options *options, struct event_base *loop, struct outputs **outputs,
                 struct error *error);
int outputs_attach(struct outputs *outputs, const struct subject *subject, struct error *error);
int outputs_report(struct outputs *outputs, const struct report *report, struct error *error);
int outputs_stall(struct outputs *outputs, const struct stall *stall, struct error *error);
int outputs_totals(struct outputs *outputs, const struct report *report, struct error *error);
int outputs_close(struct outputs *outputs, struct error *error);
