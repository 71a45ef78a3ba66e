/*
 * Usage: bare FILE OFFSET PID. Holds a probe whose program does nothing, until its input ends: the
 * least that any tool can cost.
 */
#include <stdio.h>
#include <stdlib.h>

#include <bpf/bpf.h>

#include "probe/uprobe.h"

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;

    bool multi = uprobe_multi_works();
    struct uprobes probe = {
        .program = uprobe_load_empty(multi ? ATTACH_UPROBE_MULTI : 0),
        .path = argv[1],
        .pid = atoi(argv[3]),
        .count = 1,
        .offsets = &(uint64_t){strtoull(argv[2], nullptr, 0)},
        .semaphores = &(uint64_t){},
        .cookies = &(uint64_t){},
    };

    if ((multi ? uprobe_attach_multi(&probe) : uprobe_attach_one(&probe, 0)) < 0)
        return 1;
    puts("live");
    fflush(stdout);
    return getchar() != EOF;
}
