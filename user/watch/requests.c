#include "watch/requests.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "target/mapped.h"

#define NAME_SIZE 96
#define MATCHES_MAX 4

static_assert(HOOK_USDT + METRIC_ADDED_MAX <= 256, "each request has a hook of its own");

static bool has_probe(const usdt_list *sites, const struct probe_name *probe)
{
    vector_each(site, sites) {
        if (usdt_is(site, probe->provider, probe->name))
            return true;
    }
    return false;
}

static bool has_request(const usdt_list *sites, const struct usdt_request *request)
{
    return has_probe(sites, &request->begin) &&
           (!request->end.name || has_probe(sites, &request->end));
}

bool requests_is_in(const struct usdt_request *request, const struct binary *binary)
{
    usdt_list sites = {};

    usdt_read(binary, &sites);

    bool found = has_request(&sites, request);

    vector_free(&sites);
    return found;
}

bool requests_concern(const struct options *options, const struct binary *binary)
{
    vector_each(request, &options->usdt) {
        if (requests_is_in(request, binary))
            return true;
    }
    return false;
}

static bool add(struct plan *plan, const struct probe_name *probe, uint8_t hook, uint8_t action)
{
    return plan_probe_usdt(plan, probe->provider, probe->name,
                           &(struct site){.action = action, .hook = hook, .group = GROUP_USDT});
}

void requests_plan(const struct options *options, struct plan *plan)
{
    vector_each(request, &options->usdt) {
        uint8_t hook = HOOK_USDT + (request - options->usdt.items);

        if (!has_request(&plan->usdt, request))
            continue;
        /* The end comes first, so that one probe named twice times from each hit to the next. */
        if (request->end.name ? add(plan, &request->end, hook, SITE_END) &&
                                    add(plan, &request->begin, hook, SITE_NEST)
                              : add(plan, &request->begin, hook, SITE_COUNT)) {
            plan_probes_give(plan, GROUP_USDT, request->metric, "USDT");
        } else {
            plan_drop_hook(plan, hook);
            plan_lacks(plan, request->metric,
                       "a site of the probe is not provably a nop, or it has too many");
        }
    }
}

void requests_record(const struct instance *instance, const struct tally *tally)
{
    const struct options *options = instance->layout;
    const struct usdt_request *request = &options->usdt.items[tally->hook - HOOK_USDT];

    if (request->end.name)
        sink_timer(instance->sink, request->metric, nullptr, "");
    else
        sink_count(instance->sink, request->metric, nullptr, tally->count);
}

struct match {
    char name[NAME_SIZE];
    size_t distance;
};

struct match_search {
    const struct probe_name *probe;
    bool found;
    size_t count;
    struct match best[MATCHES_MAX + 1];
};

/* The fewest insertions, deletions and changes of a letter that make one name the other. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    size_t row[NAME_SIZE];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            size_t shorter = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);

            diagonal = row[j];
            row[j] = changed < shorter ? changed : shorter;
        }
    }
    return row[length];
}

static void rank(struct match_search *search, const struct usdt_site *site)
{
    auto_free char *wanted = alloc_format("%s:%s", search->probe->provider, search->probe->name);
    struct match match;
    size_t at = search->count;

    snprintf(match.name, sizeof(match.name), "%s:%s", site->provider, site->name);
    match.distance = edit_distance(wanted, match.name);
    for (size_t i = 0; i < search->count; i++) {
        if (strcmp(search->best[i].name, match.name) == 0)
            return;
    }
    for (; at && search->best[at - 1].distance > match.distance; at--)
        search->best[at] = search->best[at - 1];
    search->best[at] = match;
    search->count += search->count < MATCHES_MAX;
}

static int search_file(int place, const struct mapping *mapping, void *context)
{
    struct match_search *search = context;
    struct binary *binary;
    usdt_list sites = {};

    if (mapped_open(place, mapping->path, &binary, &(struct error){}) < 0)
        return 0;
    usdt_read(binary, &sites);
    search->found |= has_probe(&sites, search->probe);
    vector_each(site, &sites)
        rank(search, site);
    vector_free(&sites);
    binary_close(binary);
    return 0;
}

int requests_explain(const struct usdt_request *request, pid_t pid, struct error *error)
{
    const struct probe_name *probes[] = {&request->begin, &request->end};

    for (size_t i = 0; i < ARRAY_SIZE(probes) && probes[i]->name; i++) {
        struct match_search search = {.probe = probes[i]};
        char nearest[MATCHES_MAX * (NAME_SIZE + 2)] = "";
        int used = 0;

        mapped_each(pid, search_file, &search);
        if (search.found)
            continue;
        for (size_t j = 0; j < search.count; j++)
            used += sprintf(nearest + used, "%s%s", j ? ", " : "", search.best[j].name);
        return fail(error, ENOENT, "process %d has no USDT probe %s:%s; %s%s", pid,
                    probes[i]->provider, probes[i]->name,
                    used ? "the nearest are " : "it has no USDT probes at all", nearest);
    }
    return fail(error, ENOENT,
                "the probes of %s are in different files of process %d; name two of one file",
                catalogue_get(request->metric)->name, pid);
}
