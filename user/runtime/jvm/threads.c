#include "runtime/jvm/threads.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

/* A thread's allocation buffer and its total lie close together, and are read in one go. */
#define WINDOW_MAX 512

bool threads_can_walk(const struct vmstructs *vm)
{
    int64_t total = vm->at[VM_THREAD_ALLOCATED] - vm->at[VM_THREAD_TLAB];

    return vmstructs_has(vm, VM_THREAD_ALLOCATED, VM_THREAD_TLAB, VM_TLAB_START, VM_TLAB_TOP,
                         VM_TLAB_END) &&
           (vmstructs_has(vm, VM_THREADS, VM_THREADS_LENGTH, VM_THREADS_ITEMS) ||
            vmstructs_has(vm, VM_FIRST_THREAD, VM_THREAD_NEXT)) &&
           total < WINDOW_MAX && vm->at[VM_TLAB_START] < total && vm->at[VM_TLAB_TOP] < total &&
           vm->at[VM_TLAB_END] < total;
}

static uint64_t word_at(const char *window, int64_t offset)
{
    uint64_t word;

    memcpy(&word, window + offset, sizeof(word));
    return word;
}

static bool add_allocated(const struct vmstructs *vm, struct memory *memory, uint64_t thread,
                          uint64_t *bytes)
{
    char window[WINDOW_MAX + sizeof(uint64_t)];
    int64_t total = vm->at[VM_THREAD_ALLOCATED] - vm->at[VM_THREAD_TLAB];

    if (!memory_read(memory, thread + vm->at[VM_THREAD_TLAB], window, total + sizeof(uint64_t)))
        return false;

    uint64_t start = word_at(window, vm->at[VM_TLAB_START]);
    uint64_t top = word_at(window, vm->at[VM_TLAB_TOP]);

    *bytes += word_at(window, total);
    /* Anything else is a buffer caught while it is being replaced. */
    if (start && start <= top && top <= word_at(window, vm->at[VM_TLAB_END]))
        *bytes += top - start;
    return true;
}

static bool read_status(const struct vmstructs *vm, struct memory *memory, uint64_t thread,
                        uint32_t *status)
{
    return vmstructs_has(vm, VM_THREAD_TERMINATED) &&
           memory_u32(memory, thread + vm->at[VM_THREAD_TERMINATED], status);
}

static bool add_thread(const struct vmstructs *vm, struct memory *memory, uint64_t thread,
                       struct threads *threads)
{
    uint32_t status;

    if (threads->kept < THREADS_KEPT && read_status(vm, memory, thread, &status))
        threads->first[threads->kept++] = (struct kept_thread){thread, status};
    return add_allocated(vm, memory, thread, &threads->allocated);
}

/* The JVM never edits this list: it swaps in a new one. */
static int walk_array(const struct vmstructs *vm, struct memory *memory, uint64_t list,
                      struct threads *threads)
{
    uint32_t count;
    uint64_t items;

    if (!memory_u32(memory, list + vm->at[VM_THREADS_LENGTH], &count) ||
        !memory_u64(memory, list + vm->at[VM_THREADS_ITEMS], &items))
        return -EAGAIN;
    if (count > THREADS_MAX)
        return -E2BIG;

    auto_free uint64_t *addresses = must(calloc(count + 1, sizeof(*addresses)));

    if (count && !memory_read(memory, items, addresses, count * sizeof(*addresses)))
        return -EAGAIN;
    for (uint32_t i = 0; i < count; i++) {
        if (!add_thread(vm, memory, addresses[i], threads))
            return -EAGAIN;
    }
    return 0;
}

/* A mark, moved up at each power of two, finds a loop within a few rounds of it. */
static int walk_chain(const struct vmstructs *vm, struct memory *memory, uint64_t thread,
                      struct threads *threads)
{
    uint64_t mark = 0;

    for (uint32_t count = 1; thread; count++) {
        if (thread == mark || count > THREADS_MAX)
            return -E2BIG;
        if (!(count & (count - 1)))
            mark = thread;
        if (!add_thread(vm, memory, thread, threads) ||
            !memory_u64(memory, thread + vm->at[VM_THREAD_NEXT], &thread))
            return -EAGAIN;
    }
    return 0;
}

int threads_walk(const struct vmstructs *vm, struct memory *memory, struct threads *threads)
{
    bool is_array = vmstructs_has(vm, VM_THREADS, VM_THREADS_LENGTH, VM_THREADS_ITEMS);
    enum vm_fact root = is_array ? VM_THREADS : VM_FIRST_THREAD;
    uint64_t before;
    uint64_t after;

    *threads = (struct threads){};
    if (!vmstructs_static(vm, memory, root, &before, sizeof(before)))
        return -EAGAIN;

    int status = (is_array ? walk_array : walk_chain)(vm, memory, before, threads);

    memory_refresh(memory);
    if (!vmstructs_static(vm, memory, root, &after, sizeof(after)) || after != before)
        return -EAGAIN;
    return status;
}

uint64_t threads_revisit(const struct vmstructs *vm, struct memory *memory,
                         const struct threads *threads)
{
    uint64_t bytes = 0;
    uint32_t status;

    for (size_t i = 0; i < threads->kept; i++) {
        const struct kept_thread *thread = &threads->first[i];

        if (read_status(vm, memory, thread->address, &status) && status == thread->status)
            add_allocated(vm, memory, thread->address, &bytes);
    }
    return bytes;
}
