#include "output/text/roster.h"

#include <inttypes.h>

static void add_other(struct roster *roster, pid_t parent)
{
    roster->parent = roster->count == 1 || roster->parent == parent ? parent : -1;
}

void roster_add(struct roster *roster, const struct subject *subject)
{
    struct subject *first = &roster->first;

    if (!roster->count) {
        *first = *subject;
    } else if (subject->id < first->id) {
        add_other(roster, first->parent);
        first->id = subject->id;
        first->pid = subject->pid;
        first->parent = subject->parent;
    } else {
        add_other(roster, subject->parent);
    }
    if (strcmp(first->version, subject->version) != 0)
        first->version[0] = '\0';
    if (strcmp(first->features, subject->features) != 0)
        first->features[0] = '\0';
    roster->count++;
}

void roster_print(const struct roster *roster, FILE *out)
{
    const struct subject *first = &roster->first;
    uint64_t others = roster->count - 1;

    fputs(first->runtime, out);
    if (first->version[0])
        fprintf(out, " %s", first->version);
    if (first->features[0])
        fprintf(out, " %s", first->features);
    fprintf(out, ", pid %d", first->pid);
    if (others)
        fprintf(out, " and %" PRIu64 " %s%s", others,
                roster->parent == first->pid ? "worker" : "other", others > 1 ? "s" : "");
}
