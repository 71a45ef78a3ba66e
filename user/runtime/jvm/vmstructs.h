/* VMStructs: the tables in which HotSpot describes its own data structures to debuggers. */
#pragma once

#include "target/memory.h"

/* The exported variables that say where the tables are, and how their rows are laid out. */
enum vm_export {
    EXPORT_FIELDS,
    EXPORT_FIELD_STRIDE,
    EXPORT_FIELD_TYPE,
    EXPORT_FIELD_NAME,
    EXPORT_FIELD_OFFSET,
    EXPORT_FIELD_ADDRESS,
    EXPORT_TYPES,
    EXPORT_TYPE_STRIDE,
    EXPORT_TYPE_NAME,
    EXPORT_TYPE_SIZE,
    EXPORT_COUNT,
};

extern const char *const vm_export_names[EXPORT_COUNT];

enum vm_fact {
    /* Offsets of fields. */
    VM_METHOD_CONST,
    VM_CONST_METHOD_POOL,
    VM_CONST_METHOD_NAME,
    VM_POOL_HOLDER,
    VM_KLASS_NAME,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_BODY,
    VM_TASK_METHOD,
    VM_TASK_OSR_BCI,
    VM_TASK_LEVEL,
    VM_NMETHOD_METHOD,
    VM_NMETHOD_STATE,
    VM_NMETHOD_ID,
    VM_THREAD_TLAB,
    VM_THREAD_ALLOCATED,
    VM_THREAD_NEXT,
    VM_THREAD_TERMINATED,
    VM_THREAD_FRAMES,
    VM_FRAME_METHOD,
    VM_TLAB_START,
    VM_TLAB_TOP,
    VM_TLAB_END,
    VM_THREADS_LENGTH,
    VM_THREADS_ITEMS,
    VM_HEAP_COLLECTIONS,
    VM_CODE_HEAP_SHIFT,
    VM_ARRAY_LENGTH,
    VM_ARRAY_ITEMS,
    VM_FLAG_NAME,
    VM_FLAG_ADDRESS,

    /* Sizes of types. */
    VM_POOL_SIZE,
    VM_FRAMES_SIZE,
    VM_FRAME_SIZE,
    VM_FLAG_SIZE,

    /* From here on, addresses in the binary: static fields, then the values of -XX flags. */
    VM_HEAP,
    VM_RELEASE,
    VM_PERF_START,
    VM_THREADS,
    VM_FIRST_THREAD,
    VM_CODE_HEAP,
    VM_CODE_HEAPS,
    VM_FLAGS,

    VM_USE_PERF_DATA,
    VM_CODE_CACHE_SIZE,
    VM_USE_SERIAL,
    VM_USE_PARALLEL,
    VM_USE_CMS,
    VM_USE_G1,
    VM_USE_ZGC,
    VM_USE_SHENANDOAH,
    VM_USE_EPSILON,
    VM_FACT_COUNT,
};

struct vmstructs {
    int64_t at[VM_FACT_COUNT]; /* negative where this release has no such thing */
};

/* The most rows in one table. Real ones have up to 1,400. */
#define VMSTRUCTS_ROWS_MAX 4096

/*
 * `exports` are addresses in the binary. Returns 0, -EAGAIN while the JVM has yet to make its heap
 * (the tables may be half built until then), or -EINVAL if they make no sense.
 */
int vmstructs_read(struct memory *memory, const uint64_t exports[EXPORT_COUNT],
                   struct vmstructs *vm);

bool vmstructs_has_all(const struct vmstructs *vm, const enum vm_fact *facts, size_t count);

/* Whether all of the listed facts are known. */
#define vmstructs_has(vm, ...)                                 \
    vmstructs_has_all(vm, (const enum vm_fact[]){__VA_ARGS__}, \
                      sizeof((enum vm_fact[]){__VA_ARGS__}) / sizeof(enum vm_fact))

/* Reads a static field or a flag. False if it is unknown or unreadable. */
bool vmstructs_static(const struct vmstructs *vm, struct memory *memory, enum vm_fact fact,
                      void *value, size_t size);
