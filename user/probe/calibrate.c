#include "probe/calibrate.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "probe/link.h"

/* The best of several short rounds: noise only adds, and too high a cost inflates estimates. */
#define ROUNDS 10
#define ROUND_TIME (25 * MICROSECOND)

static int first_bias(struct dl_phdr_info *object, size_t, void *bias)
{
    *(uint64_t *)bias = object->dlpi_addr;
    return 1;
}

static uint64_t time_calls(void (*specimen)(void))
{
    uint64_t best = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_now();
        uint64_t calls = 0;
        uint64_t elapsed = 0;

        for (uint64_t batch = 1; elapsed < ROUND_TIME; batch *= 2) {
            for (uint64_t i = 0; i < batch; i++, calls++)
                specimen();
            elapsed = clock_now() - start;
        }
        best = elapsed / calls < best ? elapsed / calls : best;
    }
    return best;
}

static int measure(struct engine *engine, const struct loaded_plan *loaded)
{
    struct link link;
    uint32_t life;
    int status = link_init(&link, loaded, GROUP_USDT, getpid());

    if (status < 0)
        return status;
    status = link_attach(&link) ?: engine_watch(engine, getpid(), &life);
    if (!status) {
        engine_board(engine)->costs = (struct costs){
            .emulated = time_calls(code_specimens[SPECIMEN_EMULATED]),
            .stepped = time_calls(code_specimens[SPECIMEN_STEPPED]),
        };
    }
    engine_unwatch(engine, getpid());
    link_free(&link);
    return status;
}

int calibrate(struct engine *engine, struct error *error)
{
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct binary *self;

    if (fd < 0)
        return fail(error, errno, "cannot open /proc/self/exe: %s; /proc must be mounted",
                    strerror(errno));
    if (binary_open(fd, "jitstat", &self, error) < 0)
        return -ENOEXEC;

    struct site site = {.action = SITE_COUNT, .group = GROUP_USDT};
    auto_free struct plan *plan = alloc_new(struct plan);
    struct loaded_plan loaded;
    uint64_t bias;

    dl_iterate_phdr(first_bias, &bias);
    plan_init(plan, self);
    for (int i = 0; i < SPECIMEN_COUNT; i++)
        plan_probe(plan, (uintptr_t)code_specimens[i] - bias, &site);

    int status = loaded_plan_init(&loaded, engine, plan);

    if (!status)
        status = plan->sites.count == SPECIMEN_COUNT ? measure(engine, &loaded) : -ENOEXEC;
    loaded_plan_free(&loaded);
    plan_free(plan);
    binary_close(self);
    if (status == -EACCES || status == -EPERM)
        return fail(error, EPERM,
                    "this kernel's uprobes need CAP_SYS_ADMIN; run jitstat with sudo");
    return status < 0 ? fail(error, -status, "cannot set a trial uprobe: %s", strerror(-status))
                      : 0;
}
