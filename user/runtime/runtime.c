#include "runtime/runtime.h"

extern const struct runtime jvm_runtime;
extern const struct runtime node_runtime;
extern const struct runtime python_runtime;
extern const struct runtime ruby_runtime;

static const struct runtime *const runtimes[] = {
    &jvm_runtime, &node_runtime, &python_runtime, &ruby_runtime, nullptr,
};

const struct runtime *runtime_of(const struct binary *binary)
{
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        if (binary_exports(binary, (*runtime)->marker))
            return *runtime;
    }
    return nullptr;
}
