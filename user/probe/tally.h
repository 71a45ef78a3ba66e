#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "site.h"

/* What one hook recorded with one set of labels, in one histogram bucket, since the last drain. */
struct tally {
    pid_t pid;
    pid_t tid; /* of the longest event */
    uint8_t hook;
    uint8_t group;
    uint16_t bucket;
    uint64_t label[SITE_LABELS];
    uint64_t count;
    uint64_t sum;
    uint64_t max;
    uint64_t time; /* when the longest event ended, by clock_now(); 0 for SITE_COUNT */
};
