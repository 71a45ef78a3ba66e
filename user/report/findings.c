#include "report/findings.h"

#include "report/amount.h"
#include "report/sorted.h"

static int compare_stall(const void *key, const void *item)
{
    return ((const struct stall *)key)->duration <= ((const struct stall *)item)->duration;
}

void findings_add_stall(struct findings *findings, const struct stall *stall)
{
    size_t at = sorted_find(&findings->stalls, stall, compare_stall);
    size_t kept = 0;

    *sorted_insert(&findings->stalls, at) = *stall;
    for (at = 0; at < findings->stalls.count; at++) {
        if (findings->stalls.items[at].metric == stall->metric && ++kept > FINDINGS_STALLS) {
            sorted_remove(&findings->stalls, at);
            return;
        }
    }
}

static int compare_name(const void *key, const void *item)
{
    return strcmp(key, ((const struct rank *)item)->name);
}

/* Drops the lowest name of a full ranking, unless it is above `limit`. */
static bool drop_lowest(struct findings *findings, enum ranking ranking, uint64_t limit)
{
    auto ranks = &findings->rankings[ranking];
    size_t lowest = 0;

    for (size_t at = 1; at < ranks->count; at++) {
        if (ranks->items[at].value < ranks->items[lowest].value)
            lowest = at;
    }
    if (ranks->items[lowest].value > limit)
        return false;
    free(ranks->items[lowest].name);
    sorted_remove(ranks, lowest);
    return true;
}

void findings_rank(struct findings *findings, enum ranking ranking, const char *name,
                   uint64_t value, bool estimated)
{
    auto ranks = &findings->rankings[ranking];
    bool summed = ranking != RANKING_COMPILE_TIME;
    size_t at = sorted_find(ranks, name, compare_name);

    if (at == ranks->count || compare_name(name, &ranks->items[at])) {
        if (ranks->count == RANKING_MAX) {
            /* A sum may yet grow, so it always gets in; but part of it may have been dropped. */
            if (!drop_lowest(findings, ranking, summed ? UINT64_MAX : value))
                return;
            estimated |= summed;
            at = sorted_find(ranks, name, compare_name);
        }
        *sorted_insert(ranks, at) = (struct rank){.name = must(strdup(name))};
    }

    struct rank *rank = &ranks->items[at];

    if (summed)
        amount_add(&rank->value, value);
    else if (value > rank->value)
        rank->value = value;
    rank->estimated |= estimated;
}

void findings_merge(struct findings *into, const struct findings *from)
{
    vector_each(stall, &from->stalls)
        findings_add_stall(into, stall);
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        vector_each(rank, &from->rankings[ranking])
            findings_rank(into, ranking, rank->name, rank->value, rank->estimated);
    }
}

void findings_free(struct findings *findings)
{
    vector_free(&findings->stalls);
    for (enum ranking ranking = 0; ranking < RANKING_COUNT; ranking++) {
        vector_each(rank, &findings->rankings[ranking])
            free(rank->name);
        vector_free(&findings->rankings[ranking]);
    }
}
