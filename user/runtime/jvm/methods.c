/* From a Method* to its name. Its class may have been unloaded since, so nothing is trusted. */
#include <string.h>

#include "runtime/jvm/jvm.h"

/* Room kept for the method's own name, however long that of its class. */
#define OWN_NAME_ROOM 48

/* Keeps the end of a name that is too long: the start of a package says the least. */
static bool read_symbol(const struct vmstructs *vm, struct memory *memory, uint64_t symbol,
                        char *text, size_t size)
{
    uint16_t length;

    if (!memory_read(memory, symbol + vm->at[VM_SYMBOL_LENGTH], &length, sizeof(length)) || !length)
        return false;

    size_t kept = length < size ? length : size - 1;

    text[kept] = '\0';
    return memory_read(memory, symbol + vm->at[VM_SYMBOL_BODY] + length - kept, text, kept) &&
           strlen(text) == kept;
}

bool jvm_method_name(const struct vmstructs *vm, struct memory *memory, uint64_t method,
                     char name[METHOD_NAME_SIZE])
{
    uint64_t constant;
    uint64_t pool;
    uint64_t holder;
    uint64_t symbol;
    uint16_t index;

    if (!vmstructs_has(vm, VM_METHOD_CONST, VM_CONST_METHOD_POOL, VM_CONST_METHOD_NAME,
                       VM_POOL_HOLDER, VM_POOL_SIZE, VM_KLASS_NAME, VM_SYMBOL_LENGTH,
                       VM_SYMBOL_BODY) ||
        !memory_u64(memory, method + vm->at[VM_METHOD_CONST], &constant) ||
        !memory_u64(memory, constant + vm->at[VM_CONST_METHOD_POOL], &pool) ||
        !memory_u64(memory, pool + vm->at[VM_POOL_HOLDER], &holder) ||
        !memory_u64(memory, holder + vm->at[VM_KLASS_NAME], &symbol) ||
        !read_symbol(vm, memory, symbol, name, METHOD_NAME_SIZE - OWN_NAME_ROOM))
        return false;

    char *end = name;

    for (; *end; end++) {
        if (*end == '/')
            *end = '.';
    }
    *end++ = '.';

    /* A pool's entries follow it in memory. */
    return memory_read(memory, constant + vm->at[VM_CONST_METHOD_NAME], &index, sizeof(index)) &&
           memory_u64(memory, pool + vm->at[VM_POOL_SIZE] + index * sizeof(symbol), &symbol) &&
           read_symbol(vm, memory, symbol, end, name + METHOD_NAME_SIZE - end);
}

void method_rank(const struct instance *instance, enum ranking ranking, uint64_t method,
                 uint64_t value)
{
    const struct jvm_layout *layout = instance->layout;
    char name[METHOD_NAME_SIZE];

    if (jvm_method_name(&layout->vm, instance->memory, method, name))
        sink_rank(instance->sink, ranking, name, value);
}
