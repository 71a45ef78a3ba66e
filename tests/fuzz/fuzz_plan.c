/* A runtime plans from a binary and a memory that lie, and then reads by what it has learned. */
#include "fuzz.h"
#include "lies.h"

static struct liar liar;

static bool plan_and_run(const struct lie *lies, size_t count)
{
    auto_free void *layout = must(calloc(1, liar.runtime->layout_size));
    struct plan plan;

    plan_init(&plan, liar.binary);

    bool planned = liar.runtime->plan(&plan, layout, liar.memory);

    if (planned) {
        fuzz_check_plan(&plan);
        liar_run(&liar, &plan, layout, lies, count);
    }
    if (liar.runtime->free_layout)
        liar.runtime->free_layout(layout);
    plan_free(&plan);
    return planned;
}

int LLVMFuzzerInitialize(int *, char ***)
{
    liar = liar_open();

    bool planned = plan_and_run(nullptr, 0);

    assert(planned);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct lie *lies = (const void *)data;

    liar_tell(lies, size / sizeof(*lies), ~0U);
    plan_and_run(lies, size / sizeof(*lies));
    return 0;
}
