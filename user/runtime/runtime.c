#include "runtime/runtime.h"

static const struct runtime *const runtimes[] = {
    NULL,
};

const struct runtime *runtime_of(const struct binary *binary)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        if (binary_exports(binary, (*runtime)->marker))
            return *runtime;
    }
    return NULL;
}
