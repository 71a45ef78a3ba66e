/* A runtime that planned honestly samples a memory that lies, and records tallies that do. */
#include "fuzz.h"
#include "lies.h"

static struct liar liar;
static struct plan plan;
static void *layout;

int LLVMFuzzerInitialize(int *, char ***)
{
    liar = liar_open();
    layout = must(calloc(1, liar.runtime->layout_size));
    plan_init(&plan, liar.binary);

    bool planned = liar.runtime->plan(&plan, layout, liar.memory);

    assert(planned);
    liar_forget();
    liar_run(&liar, &plan, layout, nullptr, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct lie *lies = (const void *)data;

    liar_tell(lies, size / sizeof(*lies), 1 << PLACE_MEMORY);
    liar_run(&liar, &plan, layout, lies, size / sizeof(*lies));
    return 0;
}
