/* What the kernel keeps for each watched process. */
#include <errno.h>

#include "probe/internal.h"

int engine_watch(struct engine *engine, pid_t pid, uint32_t *life)
{
    struct life entry = {
        .id = __atomic_add_fetch(&engine_board(engine)->last_life, 1, __ATOMIC_RELAXED),
        .pid = pid,
    };

    *life = entry.id;
    return bpf_map_update_elem(engine_map(engine, lives), &pid, &entry, BPF_NOEXIST);
}

void engine_unwatch(struct engine *engine, pid_t pid)
{
    bpf_map_delete_elem(engine_map(engine, lives), &pid);
}

bool engine_find(const struct engine *engine, pid_t pid, struct life *life)
{
    return bpf_map_lookup_elem(engine_map(engine, lives), &pid, life) == 0;
}

uint64_t account_cost(const struct account *account)
{
    uint64_t cost = account->wasted;

    for (int group = 0; group < GROUP_COUNT; group++)
        cost += account->cost[group];
    return cost;
}

void engine_list(const struct engine *engine, life_list *lives)
{
    auto_free pid_t *pids = must(calloc(LIVES_MAX, sizeof(*pids)));
    auto_free struct life *found = must(calloc(LIVES_MAX, sizeof(*found)));
    uint32_t count = LIVES_MAX;
    uint32_t position;
    int status = bpf_map_lookup_batch(engine_map(engine, lives), nullptr, &position, pids, found,
                                      &count, nullptr);

    for (uint32_t i = 0; (!status || status == -ENOENT) && i < count; i++)
        *vector_push(lives) = found[i];
}

void engine_set_recipe(struct engine *engine, uint32_t life, const struct recipe *recipe)
{
    bpf_map_update_elem(engine_map(engine, recipes), &life, recipe, BPF_ANY);
}

void engine_take_snapshot(struct engine *engine, uint32_t life, enum moment moment,
                          chunk_list *chunks)
{
    for (struct chunk_key key = {life, moment, 0}; key.index < RECIPE_MAX; key.index++) {
        struct chunk chunk;

        if (bpf_map_lookup_and_delete_elem(engine_map(engine, chunks), &key, &chunk) < 0)
            break;
        if (chunk.address)
            *vector_push(chunks) = chunk;
    }
}

void engine_set_sampler(struct engine *engine, uint32_t life, const struct site *site,
                        uint64_t bias)
{
    struct loaded_site loaded = {.site = *site};

    for (int i = 0; i < SITE_OPERANDS; i++) {
        struct operand *operand = site_operand(&loaded.site, i);

        operand->reg = 0;
        if (operand->base == OPERAND_GLOBAL)
            operand->offset[0] += (int64_t)bias;
    }
    bpf_map_update_elem(engine_map(engine, sites), &(struct image_key){SAMPLER, life}, &loaded,
                        BPF_ANY);
}

void engine_forget(struct engine *engine, uint32_t life)
{
    chunk_list unused = {};

    /* A life without a recipe has no copies. */
    if (bpf_map_delete_elem(engine_map(engine, recipes), &life) == 0) {
        for (enum moment moment = 0; moment < MOMENT_COUNT; moment++)
            engine_take_snapshot(engine, life, moment, &unused);
    }
    vector_free(&unused);
    if (engine->samplers.count)
        bpf_map_delete_elem(engine_map(engine, sites), &(struct image_key){SAMPLER, life});
}
