#include "probe/trial.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <elf.h>

struct binary *self_open(void)
{
    struct binary *self;
    struct error error;

    assert_int_equal(binary_open(open("/proc/self/exe", O_RDONLY), "self", &self, &error), 0);
    return self;
}

uint64_t self_address(const void *pointer)
{
    const Elf64_Phdr *headers = (const void *)getauxval(AT_PHDR);

    assert_int_equal(headers->p_type, PT_PHDR);
    return (uintptr_t)pointer - ((uintptr_t)headers - headers->p_vaddr);
}

struct trial *trial_new(struct engine_options options)
{
    struct trial *trial = alloc_new(struct trial);
    struct error error;

    options.slow = options.slow ?: UINT64_MAX;
    if (engine_open(&options, &trial->engine, &error) < 0)
        fail_msg("%s\n", error.text);
    trial->self = self_open();
    plan_init(&trial->plan, trial->self);
    assert_int_equal(engine_watch(trial->engine, getpid(), &trial->life), 0);
    return trial;
}

void trial_free(struct trial *trial)
{
    if (trial->link.plan)
        link_free(&trial->link);
    loaded_plan_free(&trial->loaded);
    plan_free(&trial->plan);
    engine_close(trial->engine);
    binary_close(trial->self);
    vector_free(&trial->tallies);
    free(trial);
}

void trial_probe(struct trial *trial, const void *function, struct site site)
{
    assert_true(plan_probe(&trial->plan, self_address(function), &site));
}

void trial_attach(struct trial *trial)
{
    assert_int_equal(loaded_plan_init(&trial->loaded, trial->engine, &trial->plan), 0);
    assert_int_equal(link_init(&trial->link, &trial->loaded, GROUP_GC, getpid()), 0);
    assert_int_equal(link_attach(&trial->link), 0);
}

uint64_t trial_drain(struct trial *trial)
{
    uint64_t count = 0;

    trial->tallies.count = 0;
    engine_drain(trial->engine, &trial->tallies);
    vector_each(keyed, &trial->tallies)
        count += keyed->tally.count;
    return count;
}

struct account trial_account(const struct trial *trial)
{
    struct life life;

    assert_true(engine_find(trial->engine, getpid(), &life));
    return life.account;
}
