/* A small library with one of everything, from which the ELF and code targets start. */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

unsigned short seed_fired_semaphore __attribute__((section(".probes")));

struct counters {
    long unused, fired;
};

__attribute__((noinline)) void fire(struct counters *counters, int kind)
{
    counters->fired++;
    STAP_PROBE3(seed, fired, counters->unused, counters, kind);
}

static const char *const names[] = {"young", "full"};

const char *name_of(struct counters *counters, int kind)
{
    fire(counters, kind);
    return names[kind];
}

/* fuzz_code.c writes its input here. */
__asm__(".text\n.globl blank\n.type blank, @function\n"
        "blank: .cfi_startproc\n.fill 256\n.cfi_endproc\n.size blank, . - blank");
