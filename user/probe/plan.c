#include "probe/plan.h"

#include "probe/slide.h"

void plan_init(struct plan *plan, struct binary *binary)
{
    *plan = (struct plan){.binary = binary};
    usdt_read(binary, &plan->usdt);
}

static void forget_functions(struct plan *plan)
{
    for (size_t i = 0; i < ARRAY_SIZE(plan->decoded); i++)
        function_free(&plan->decoded[i]);
}

void plan_rest(struct plan *plan)
{
    forget_functions(plan);
    binary_rest(plan->binary);
}

void plan_free(struct plan *plan)
{
    forget_functions(plan);
    vector_free(&plan->sites);
    vector_free(&plan->usdt);
}

static bool add_site(struct plan *plan, const struct insn *insn, uint64_t semaphore,
                     const struct site *site)
{
    struct planned_site planned = {.address = insn->address, .site = *site};

    planned.site.stepped = !insn->emulated;
    if (plan->sites.count == PLAN_SITES_MAX || insn->kind == INSN_TRAP ||
        !binary_file_offset(plan->binary, insn->address, &planned.offset) ||
        (semaphore && !binary_file_offset(plan->binary, semaphore, &planned.semaphore)))
        return false;
    *vector_push(&plan->sites) = planned;
    return true;
}

bool plan_probe_in(struct plan *plan, const struct function *function, uint64_t address,
                   const struct site *site)
{
    const struct insn *insn = function_insn(function, address);
    struct site moved = *site;

    return insn && add_site(plan, slide(plan->binary, function, insn, &moved), 0, &moved);
}

const struct function *plan_function(struct plan *plan, uint64_t address)
{
    for (size_t i = 0; i < ARRAY_SIZE(plan->decoded); i++) {
        if (function_insn(&plan->decoded[i], address))
            return &plan->decoded[i];
    }

    struct function *oldest = &plan->decoded[plan->decoded_count++ % ARRAY_SIZE(plan->decoded)];

    function_free(oldest);
    function_decode(plan->binary, address, oldest);
    return oldest;
}

bool plan_probe(struct plan *plan, uint64_t address, const struct site *site)
{
    return plan_probe_in(plan, plan_function(plan, address), address, site);
}

/* Puts the place where this site keeps an argument in front of the loads made from it. */
static bool resolve_argument(const struct usdt_site *usdt, struct operand *operand)
{
    struct insn_argument argument;

    if (operand->base != OPERAND_USDT)
        return true;
    if (!usdt_argument(usdt, operand->reg, &argument))
        return false;

    struct operand resolved = argument.type == ARGUMENT_IMMEDIATE ? operand_constant(argument.value)
                                                                  : operand_register(argument.reg);
    uint64_t width = operand->loads || argument.size == 8 ? ~0ULL : (1ULL << argument.size * 8) - 1;

    if (argument.type == ARGUMENT_MEMORY)
        resolved = operand_load(resolved, argument.value, argument.size);
    if (resolved.loads + operand->loads > OPERAND_LOADS)
        return false;
    for (int i = 0; i < operand->loads; i++)
        resolved = operand_load(resolved, operand->offset[i], operand->size);
    resolved.offset[resolved.loads] += operand->offset[operand->loads];
    *operand = operand_bits(resolved, operand->shift, operand->mask & width >> operand->shift);
    return true;
}

/* A note's word is not enough: a nop must start there when its function is decoded. */
static bool add_usdt_site(struct plan *plan, const struct usdt_site *usdt, struct site site)
{
    for (int i = 0; i < SITE_OPERANDS; i++) {
        if (!resolve_argument(usdt, site_operand(&site, i)))
            return false;
    }

    const struct insn *insn = function_insn(plan_function(plan, usdt->address), usdt->address);

    return insn && insn->kind == INSN_NOP && add_site(plan, insn, usdt->semaphore, &site);
}

bool plan_probe_usdt(struct plan *plan, const char *provider, const char *name,
                     const struct site *site)
{
    size_t before = plan->sites.count;

    vector_each(usdt, &plan->usdt) {
        if (usdt_is(usdt, provider, name) && !add_usdt_site(plan, usdt, *site)) {
            plan->sites.count = before;
            return false;
        }
    }
    return plan->sites.count > before;
}

void plan_drop_hook(struct plan *plan, uint8_t hook)
{
    size_t kept = 0;

    vector_each(planned, &plan->sites) {
        if (planned->site.hook != hook)
            plan->sites.items[kept++] = *planned;
    }
    plan->sites.count = kept;
}

static void declare(struct plan *plan, int metric, const char *source, const char *reason)
{
    plan->source[metric] = source;
    plan->unavailable[metric] = reason;
}

void plan_probes_give(struct plan *plan, enum group group, int metric, const char *source)
{
    declare(plan, metric, source, nullptr);
    plan->feeds[group][metric] = true;
}

void plan_memory_gives(struct plan *plan, int metric, const char *source)
{
    declare(plan, metric, source, nullptr);
}

void plan_lacks(struct plan *plan, int metric, const char *reason)
{
    declare(plan, metric, nullptr, reason);
}
