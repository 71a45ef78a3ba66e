/*
 * Side exits without --yjit-stats. Compiled code that gives up returns Qundef to the interpreter,
 * so the probes go on the branches that this result takes, and code that stays in the JIT never
 * meets them. There the frame's pc points at the instruction that the JIT could not run.
 */
#include "runtime/ruby/ruby.h"

#define QUNDEF 0x24
/* The most instructions between a call of compiled code and the test of its result. */
#define AFTER_CALL_MAX 64
#define TO_DISPATCH_MAX 12
/* The last field of the frame just above: where compiled code last returned to from there. */
#define CALLEE_JIT_RETURN (-8)
/* The outlined code starts with the usual way out, a few bytes long, and then leave_exception. */
#define LEAVE_EXIT_SIZE_MAX 16

enum {
    LABEL_HANDLER,
    LABEL_METHOD,
    LABEL_EQUAL, /* the comparison with Qundef held */
    LABEL_LAST_RETURN,
};

/* Which instructions lead to which, as indexes. */
struct flow {
    const struct function *function;
    int *first_jumper; /* for each instruction; -1 ends a list */
    int *next_jumper;
};

static const struct insn *jump_target(const struct function *function, const struct insn *insn)
{
    return insn->kind != INSN_CALL && insn_is_direct(insn)
               ? function_insn(function, insn->dst.value)
               : nullptr;
}

static const struct insn *next_insn(const struct function *function, const struct insn *insn)
{
    return insn + 1 < function->insns.items + function->insns.count ? insn + 1 : nullptr;
}

static void flow_open(struct flow *flow, const struct function *function)
{
    size_t count = function->insns.count;
    const struct insn *insns = function->insns.items;

    flow->function = function;
    flow->first_jumper = must(calloc(2 * count + 1, sizeof(int)));
    flow->next_jumper = flow->first_jumper + count;
    for (size_t i = 0; i < count; i++)
        flow->first_jumper[i] = -1;
    for (size_t i = 0; i < count; i++) {
        const struct insn *target = jump_target(function, &insns[i]);

        if (target) {
            flow->next_jumper[i] = flow->first_jumper[target - insns];
            flow->first_jumper[target - insns] = (int)i;
        }
    }
}

/* Compiled code is called through a register, and takes two arguments. */
static bool calls_through_register(const struct insn *insn)
{
    return insn->kind == INSN_CALL && insn->dst.type == ARGUMENT_REGISTER;
}

/* A method's or block's handler takes a third: a description of the call, on the stack. */
static bool calls_handler(const struct insn *first, const struct insn *call)
{
    for (const struct insn *insn = call; insn-- > first && insn->kind < INSN_CALL;) {
        if (insn->writes >> register_argument(2) & 1)
            return insn->kind == INSN_ADDRESS && insn->src.reg == register_stack;
    }
    return false;
}

struct origins {
    bool compiled;
    bool other;
    int visited[AFTER_CALL_MAX];
    int count;
};

/* Walks back from an instruction along every path, to a call of compiled code or to a limit. */
static void find_origins(const struct flow *flow, int index, struct origins *origins)
{
    const struct insn *insns = flow->function->insns.items;
    bool is_reached = insns[index].kind == INSN_NOP; /* padding may be dead */

    for (int i = 0; i < origins->count; i++) {
        if (origins->visited[i] == index)
            return;
    }
    if (calls_through_register(&insns[index])) {
        *(calls_handler(insns, &insns[index]) ? &origins->other : &origins->compiled) = true;
        return;
    }
    if (origins->count == AFTER_CALL_MAX ||
        (origins->count && insn_applies(&insns[index], INSN_COMPARE, QUNDEF))) {
        origins->other = true;
        return;
    }
    origins->visited[origins->count++] = index;
    if (index > 0 && insn_falls_through(&insns[index - 1])) {
        is_reached = true;
        find_origins(flow, index - 1, origins);
    }
    for (int from = flow->first_jumper[index]; from >= 0; from = flow->next_jumper[from]) {
        is_reached = true;
        find_origins(flow, from, origins);
    }
    origins->other |= !is_reached;
}

/* Where control goes if `insn` compares a result with Qundef and finds it so; otherwise nullptr. */
static const struct insn *on_undefined(const struct function *function, const struct insn *insn)
{
    const struct insn *branch = next_insn(function, insn);

    if (!insn_applies(insn, INSN_COMPARE, QUNDEF) || !branch)
        return nullptr;
    if (branch->kind == INSN_BRANCH_EQUAL)
        return jump_target(function, branch);
    return branch->kind == INSN_BRANCH_UNEQUAL ? next_insn(function, branch) : nullptr;
}

static bool compares_register(const struct insn *compare)
{
    return compare->dst.type == ARGUMENT_REGISTER && compare->dst.reg < REGISTER_OTHER;
}

/* The first instruction from `insn` on that does more than move. */
static const struct insn *past_moves(const struct function *function, const struct insn *insn)
{
    for (int i = 0; insn && i < TO_DISPATCH_MAX; i++, insn = next_insn(function, insn)) {
        if (insn->kind != INSN_MOVE && insn->kind != INSN_NOP)
            return insn;
    }
    return nullptr;
}

static bool has_one_way_in(const struct flow *flow, const struct insn *compare,
                           const struct insn *insn)
{
    const struct insn *insns = flow->function->insns.items;
    int jumper = flow->first_jumper[insn - insns];
    const struct insn *before = insn;

    if (insn == compare + 2)
        return jumper < 0;
    while (before > insns && before[-1].kind == INSN_NOP)
        before--;
    return flow->next_jumper[jumper] < 0 && before > insns && !insn_falls_through(before - 1);
}

static struct site exit_site(const struct ruby_layout *layout, struct operand context)
{
    struct operand pc =
        operand_load(interpreter_frame(layout, context), layout->interpreter.pc, sizeof(uint64_t));

    return (struct site){
        .action = SITE_COUNT,
        .hook = HOOK_EXIT,
        .group = GROUP_EXITS,
        .label[LABEL_HANDLER] = operand_load(pc, 0, sizeof(uint64_t)),
        .label[LABEL_METHOD] = method_running_in(layout, context),
        .label[LABEL_EQUAL] = operand_constant(true),
    };
}

/* After a send, the loop takes the frame from its context again and dispatches. */
static bool probe_after_send(const struct study *study, const struct flow *flow,
                             const struct insn *compare, const struct insn *taken)
{
    const struct insn *dispatch = past_moves(flow->function, taken);

    if (!dispatch || dispatch->kind != INSN_JUMP ||
        flow->first_jumper[compare + 1 - flow->function->insns.items] >= 0)
        return false;

    /* The context is in a register, or is first fetched from the stack. */
    struct operand context = operand_register(taken->src.reg);
    const struct insn *load = taken;

    if (taken->src.reg == register_stack && taken[1].src.reg == taken->dst.reg)
        context = operand_load(context, load++->src.value, sizeof(uint64_t));
    if (load->kind != INSN_MOVE || load->src.type != ARGUMENT_MEMORY ||
        load->src.reg >= REGISTER_OTHER || load->src.value != study->layout->interpreter.frame)
        return false;

    struct site site = exit_site(study->layout, context);

    if (has_one_way_in(flow, compare, taken))
        return plan_probe_in(study->plan, flow->function, taken->address, &site);

    /* Sends to code that is not compiled share the way on, so every result has to be looked at. */
    site.when = operand_register(compare->dst.reg);
    site.equals = QUNDEF;
    return compares_register(compare) &&
           plan_probe_in(study->plan, flow->function, compare[1].address, &site);
}

/*
 * vm_exec() calls the loop both after an exit and for a method that is not compiled. Only after
 * an exit is the result Qundef and the last comparison an equal one.
 */
static bool probe_before_loop(const struct study *study, const struct flow *flow,
                              const struct insn *compare, const struct insn *taken)
{
    const struct insn *call = past_moves(flow->function, taken);

    if (!call || call->kind != INSN_CALL || !insn_is_direct(call) ||
        (uint64_t)call->dst.value != study->interpreter.range.start || !compares_register(compare))
        return false;
    for (const struct insn *insn = taken; insn < call; insn++) {
        if (insn->writes >> compare->dst.reg & 1)
            return false;
    }
    vector_each(planned, &study->plan->sites) {
        if (planned->address == call->address)
            return true;
    }

    struct site site = exit_site(study->layout, operand_argument(0));

    site.when = operand_register(compare->dst.reg);
    site.equals = QUNDEF;
    site.label[LABEL_EQUAL] = operand_bits(operand_register(register_flags), flag_equal_bit, 1);
    site.label[LABEL_LAST_RETURN] = operand_load(
        interpreter_frame(study->layout, operand_argument(0)), CALLEE_JIT_RETURN, sizeof(uint64_t));
    return plan_probe_in(study->plan, flow->function, call->address, &site);
}

/* False unless every call of compiled code has a test of its own, since a part is no count. */
static bool probe_tests(const struct study *study, const struct function *function,
                        bool (*probe)(const struct study *study, const struct flow *flow,
                                      const struct insn *compare, const struct insn *taken))
{
    size_t before = study->plan->sites.count;
    bool complete = true;
    struct flow flow;

    flow_open(&flow, function);
    for (size_t i = 0; complete && i < function->insns.count; i++) {
        const struct insn *compare = &function->insns.items[i];
        const struct insn *taken = on_undefined(function, compare);
        struct origins origins;

        if (!taken)
            continue;
        origins = (struct origins){};
        find_origins(&flow, (int)i, &origins);
        if (origins.compiled)
            complete = !origins.other && probe(study, &flow, compare, taken);
    }
    free(flow.first_jumper);
    return complete && study->plan->sites.count > before;
}

bool exits_plan(struct study *study)
{
    struct function exec = {};
    bool probed = study->layout->interpreter.code.end && study->layout->yjit.codegen &&
                  function_decode(study->plan->binary, study->vm_exec, &exec) &&
                  probe_tests(study, &study->interpreter, probe_after_send) &&
                  probe_tests(study, &exec, probe_before_loop);

    function_free(&exec);
    if (!probed) {
        plan_drop_hook(study->plan, HOOK_EXIT);
        return false;
    }
    study->plan->expensive[GROUP_EXITS] = true;
    plan_probes_give(study->plan, GROUP_EXITS, METRIC_JIT_EXITS,
                     "probes where compiled code falls back; with --yjit-stats, Ruby's counters");
    return true;
}

/* Code that resumed after an exception also returns Qundef, through a stub, when all went well. */
static bool is_plain_return(const struct ruby_state *state, const struct tally *tally)
{
    uint64_t offset = tally->label[LABEL_LAST_RETURN] - state->outlined_code;

    return offset > 0 && offset < LEAVE_EXIT_SIZE_MAX;
}

/* The first exits of a new process can come before the sample that finds YJIT on. */
static bool is_wanted(const struct instance *instance)
{
    const struct ruby_layout *layout = instance->layout;
    const struct ruby_state *state = instance->state;
    uint8_t has_stats;

    return state->outlined_code ||
           (ruby_read(instance, layout->yjit.jit.stats, &has_stats, sizeof(has_stats)) &&
            !has_stats && yjit_memory_locate(instance));
}

void exits_record(const struct instance *instance, const struct tally *tally)
{
    const struct ruby_layout *layout = instance->layout;
    uint64_t handler = tally->label[LABEL_HANDLER] - memory_bias(instance->memory);
    const char *opcode = interpreter_opcode(&layout->interpreter, handler);
    char name[METHOD_NAME_SIZE];

    if (!tally->label[LABEL_EQUAL] || !is_wanted(instance) ||
        is_plain_return(instance->state, tally))
        return;
    sink_count(instance->sink, METRIC_JIT_EXITS, opcode ? opcode : "unknown", tally->count);
    if (method_name(instance, tally->label[LABEL_METHOD], name))
        sink_rank(instance->sink, RANKING_EXITS, name, tally->count);
}
