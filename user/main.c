#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "watch/watcher.h"

enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};

static int run(const struct options *options, struct error *error)
{
    switch (options->command) {
    case COMMAND_HELP:
        command_help();
        return 0;
    case COMMAND_VERSION:
        command_version();
        return 0;
    case COMMAND_METRICS:
        return command_metrics(options, error);
    default:
        return watcher_run(options, error);
    }
}

int main(int argc, char **argv)
{
    struct options options;
    struct error error;
    int status = options_parse(argc, argv, &options, &error) ?: run(&options, &error);

    options_free(&options);
    if (!status && fflush(stdout))
        status = fail(&error, EIO, "cannot write to standard output: %s", strerror(errno));
    if (status >= 0)
        return status;
    say("%s", error.text);
    return status == -EINVAL ? STATUS_USAGE : STATUS_FAILED;
}
