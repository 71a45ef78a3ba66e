/* Who a title speaks of: any number of processes of one runtime, in constant space. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "report/report.h"

/* A zeroed roster is empty. */
struct roster {
    struct subject first; /* the earliest to attach, less what the others do not share */
    uint64_t count;
    pid_t parent; /* that of all the others, or -1 */
};

void roster_add(struct roster *roster, const struct subject *subject);
/* "ruby 3.4.8 +YJIT, pid 4120 and 2 workers" */
void roster_print(const struct roster *roster, FILE *out);

/* The item of a vector whose `roster` is that of the subject's runtime, made if need be. */
#define roster_find(v, subject)                                          \
    ({                                                                   \
        typeof((v)->items) found = nullptr;                              \
                                                                         \
        vector_each(item, v) {                                           \
            if (!strcmp(item->roster.first.runtime, (subject)->runtime)) \
                found = item;                                            \
        }                                                                \
        found ?: vector_push(v);                                         \
    })
