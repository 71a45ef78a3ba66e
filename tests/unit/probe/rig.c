#include "probe/rig.h"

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

struct rig *rig_new(struct engine_options options)
{
    struct rig *rig = alloc_new(struct rig);
    struct error error;

    options.slow = options.slow ?: UINT64_MAX;
    if (engine_open(&options, &rig->engine, &error) < 0)
        fail_msg("%s\n", error.text);
    rig->self = self_open();
    plan_init(&rig->plan, rig->self);
    assert_int_equal(engine_watch(rig->engine, getpid(), &rig->life), 0);
    return rig;
}

void rig_free(struct rig *rig)
{
    if (rig->link.plan)
        link_free(&rig->link);
    loaded_plan_free(&rig->loaded);
    plan_free(&rig->plan);
    engine_close(rig->engine);
    binary_close(rig->self);
    vector_free(&rig->tallies);
    free(rig);
}

void rig_probe(struct rig *rig, const void *function, struct site site)
{
    assert_true(plan_probe(&rig->plan, self_address(function), &site));
}

void rig_attach(struct rig *rig)
{
    assert_int_equal(loaded_plan_init(&rig->loaded, rig->engine, &rig->plan), 0);
    assert_int_equal(link_init(&rig->link, &rig->loaded, GROUP_GC, getpid()), 0);
    assert_int_equal(link_attach(&rig->link), 0);
}

uint64_t rig_drain(struct rig *rig)
{
    uint64_t count = 0;

    rig->tallies.count = 0;
    engine_drain(rig->engine, &rig->tallies);
    vector_each(keyed, &rig->tallies)
        count += keyed->tally.count;
    return count;
}

struct account rig_account(const struct rig *rig)
{
    struct life life;

    assert_true(engine_find(rig->engine, getpid(), &life));
    return life.account;
}
