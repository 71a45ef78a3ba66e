/* Where probes go, and that they see there what they would have seen where they were asked for. */
#include "probe/trial.h"

#define FUNCTION(name, code)      \
    void name(uint64_t argument); \
    __asm__(".pushsection .text\n" #name ": .cfi_startproc\n" code "\n.cfi_endproc\n.popsection")

FUNCTION(branded, "endbr64; push %rbx; pop %rbx; ret");
FUNCTION(copies_argument, "mov %rdi, %rax; xor %edi, %edi; nop; ret");
FUNCTION(adds_to_argument, "add $8, %rdi; nop; ret");
FUNCTION(destroys_argument, "xor %edi, %edi; nop; ret");
FUNCTION(loops_back, "mov $3, %eax; 1: dec %eax; jnz 1b; ret");
FUNCTION(long_nop, "nopl 1(%rax,%rax); nop; ret");
FUNCTION(hides_a_nop, "mov $0x90909090, %eax; ret");

static const struct placement {
    void (*function)(uint64_t);
    uint64_t distance;
    bool stepped;
} placements[] = {
    {branded, 4, false},          {copies_argument, 5, false}, {adds_to_argument, 4, false},
    {destroys_argument, 0, true}, {loops_back, 0, true},       {long_nop, 5, false},
};

static void each_probe_runs_once_and_sees_its_argument(void **)
{
    struct trial *trial = trial_new((struct engine_options){});

    for (size_t i = 0; i < ARRAY_SIZE(placements); i++) {
        const struct placement *placement = &placements[i];

        trial_probe(trial, placement->function,
                    (struct site){.hook = i, .label = {operand_argument(0)}});
        assert_int_equal(trial->plan.sites.items[i].address,
                         self_address(placement->function) + placement->distance);
        assert_int_equal(trial->plan.sites.items[i].site.stepped, placement->stepped);
    }
    trial_attach(trial);
    for (size_t i = 0; i < ARRAY_SIZE(placements); i++)
        placements[i].function(100 + i);
    assert_int_equal(trial_drain(trial), ARRAY_SIZE(placements));
    vector_each(keyed, &trial->tallies)
        assert_int_equal(keyed->tally.label[0], 100 + keyed->tally.hook);
    trial_free(trial);
}

static void no_probe_goes_inside_an_instruction_or_into_data(void **)
{
    static struct plan plan;

    plan_init(&plan, self_open());
    assert_false(plan_probe(&plan, self_address(hides_a_nop) + 1, &(struct site){}));
    assert_false(plan_probe(&plan, self_address(placements), &(struct site){}));
    assert_int_equal(plan.sites.count, 0);
    binary_close(plan.binary);
    plan_free(&plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_probe_runs_once_and_sees_its_argument),
        cmocka_unit_test(no_probe_goes_inside_an_instruction_or_into_data),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
