#include "probe/link.h"

#include <errno.h>

#include "base/clock.h"
#include "probe/closer.h"
#include "probe/internal.h"
#include "probe/uprobe.h"

/* Brings the sites of one trap together, in the order in which they were planned. */
static int by_trap(const void *left, const void *right)
{
    const struct planned_site *a = *(const struct planned_site *const *)left;
    const struct planned_site *b = *(const struct planned_site *const *)right;

    if (a->site.group != b->site.group)
        return a->site.group - b->site.group;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a < b ? -1 : 1;
}

/* The pc at a trap tells the load bias, so the kernel side need not know it for each process. */
static struct loaded_site prepare(const struct planned_site *planned)
{
    struct loaded_site loaded = {.site = planned->site};

    for (int i = 0; i < SITE_OPERANDS; i++) {
        struct operand *operand = site_operand(&loaded.site, i);

        if (operand->base == OPERAND_GLOBAL) {
            operand->base = OPERAND_REGISTER;
            operand->reg = register_pc;
            operand->offset[0] = (int64_t)(operand->offset[0] - planned->address);
        }
    }
    return loaded;
}

int loaded_plan_init(struct loaded_plan *loaded, struct engine *engine, const struct plan *plan)
{
    size_t count = plan->sites.count;
    auto_free const struct planned_site **order = must(calloc(count + 1, sizeof(void *)));
    uint32_t chain = 0;

    *loaded = (struct loaded_plan){
        .engine = engine, .binary = plan->binary, .image = ++engine->last_image};
    for (size_t i = 0; i < count; i++)
        order[i] = &plan->sites.items[i];
    qsort(order, count, sizeof(void *), by_trap);

    for (uint32_t i = 0; order[i]; i++, loaded->site_count++) {
        const struct planned_site *planned = order[i];
        const struct planned_site *next = order[i + 1];
        struct loaded_site site = prepare(planned);
        typeof(&loaded->traps[0]) traps = &loaded->traps[site.site.group];

        if (!chain++)
            *vector_push(traps) = (struct trap){planned->address, planned->offset, 0, i};
        if (planned->semaphore)
            traps->items[traps->count - 1].semaphore = planned->semaphore;
        site.chained = chain < CHAIN_MAX && next && next->offset == planned->offset &&
                       next->site.group == site.site.group;
        chain = site.chained ? chain : 0;

        int status = bpf_map_update_elem(engine_map(engine, sites),
                                         &(struct image_key){loaded->image, i}, &site, BPF_ANY);

        if (status < 0)
            return status;
    }
    return 0;
}

void loaded_plan_free(struct loaded_plan *loaded)
{
    while (loaded->site_count)
        bpf_map_delete_elem(engine_map(loaded->engine, sites),
                            &(struct image_key){loaded->image, --loaded->site_count});
    for (int group = 0; group < GROUP_COUNT; group++)
        vector_free(&loaded->traps[group]);
}

void loaded_plan_set_own(const struct loaded_plan *loaded, pid_t pid, bool own)
{
    struct image_key key = {loaded->image, pid};
    int map = engine_map(loaded->engine, own_links);

    if (own)
        bpf_map_update_elem(map, &key, &(uint8_t){1}, BPF_ANY);
    else
        bpf_map_delete_elem(map, &key);
}

int link_init(struct link *link, const struct loaded_plan *plan, enum group group, pid_t pid)
{
    struct engine *engine = plan->engine;

    /* In rotation, so that a gate's last tallies are long drained when it is used again. */
    for (int tries = 0; tries < GATES_MAX; tries++) {
        uint32_t gate = ++engine->last_gate % GATES_MAX;

        if (gate != SAMPLER && !engine->gate_owners[gate] &&
            !closer_is_busy(engine->closer, gate)) {
            *link = (struct link){.plan = plan, .group = group, .pid = pid, .gate = gate};
            engine->gate_owners[gate] = link;
            return 0;
        }
    }
    return -EMFILE;
}

void link_free(struct link *link)
{
    link_detach(link);
    link->plan->engine->gate_owners[link->gate] = nullptr;
}

struct link *link_of(const struct engine *engine, uint32_t gate)
{
    return engine->gate_owners[gate];
}

static void set_gate(const struct link *link, uint64_t open_since)
{
    __atomic_store_n(&engine_board(link->plan->engine)->open_since[link->gate], open_since,
                     __ATOMIC_SEQ_CST);
}

int link_attach(struct link *link)
{
    struct engine *engine = link->plan->engine;
    size_t count = link->plan->traps[link->group].count;
    auto_free uint64_t *columns = must(calloc(3 * count, sizeof(*columns)));
    /* By descriptor: the name may since have gone, or mean another file here. */
    auto_free char *path = alloc_format("/proc/self/fd/%d", binary_fd(link->plan->binary));
    struct uprobes uprobes = {
        .program = bpf_program__fd(engine->bpf->progs.on_hit),
        .path = path,
        .pid = link->pid,
        .count = count,
        .offsets = columns,
        .semaphores = columns + count,
        .cookies = columns + 2 * count,
    };

    for (size_t i = 0; i < count; i++) {
        const struct trap *trap = &link->plan->traps[link->group].items[i];
        union cookie cookie = {.image = link->plan->image,
                               .site = trap->site,
                               .gate = link->gate,
                               .file_wide = !link->pid};

        columns[i] = trap->offset;
        columns[count + i] = trap->semaphore;
        columns[2 * count + i] = cookie.bits;
    }
    for (size_t i = 0; i < (engine->facts.multi_links ? 1 : count); i++) {
        int fd = engine->facts.multi_links ? uprobe_attach_multi(&uprobes)
                                           : uprobe_attach_one(&uprobes, i);

        if (fd < 0) {
            link_detach(link);
            return fd;
        }
        *vector_push(&link->fds) = fd;
    }
    set_gate(link, clock_now());
    return 0;
}

void link_detach(struct link *link)
{
    set_gate(link, 0);
    vector_each(fd, &link->fds)
        closer_add(link->plan->engine->closer, *fd, link->gate);
    vector_free(&link->fds);
}

bool link_is_detaching(const struct link *link)
{
    return closer_is_busy(link->plan->engine->closer, link->gate);
}
