/* The readers of a JVM's memory, on memory that is unfinished, loops or lies. */
#include <errno.h>
#include <string.h>

#include "runtime/jvm/perfdata.h"
#include "runtime/jvm/threads.h"
#include "unit.h"

#define BASE 0x10000
#define SIZE (1 << 20)

struct memory {
    char bytes[SIZE];
    size_t used;
    unsigned reads;
};

static struct memory jvm;

uint64_t memory_bias(const struct memory *)
{
    return 0;
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    memory->reads++;
    if (address - BASE > SIZE || size > SIZE - (address - BASE))
        return false;
    memcpy(buffer, memory->bytes + (address - BASE), size);
    return true;
}

void memory_refresh(struct memory *)
{
}

bool memory_u64(struct memory *memory, uint64_t address, uint64_t *value)
{
    return memory_read(memory, address, value, sizeof(*value));
}

bool memory_u32(struct memory *memory, uint64_t address, uint32_t *value)
{
    return memory_read(memory, address, value, sizeof(*value));
}

bool memory_string(struct memory *memory, uint64_t address, char *buffer, size_t size)
{
    buffer[size - 1] = '\0';
    return memory_read(memory, address, buffer, size - 1);
}

static uint64_t *words_at(uint64_t address)
{
    return (uint64_t *)(jvm.bytes + (address - BASE));
}

static uint64_t put(const void *bytes, size_t size)
{
    uint64_t address = BASE + jvm.used;

    memcpy(words_at(address), bytes, size);
    jvm.used += (size + 7) / 8 * 8;
    return address;
}

#define text(string) put(string, strlen(string) + 1)
#define words(...) put((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static int forget(void **)
{
    memset(&jvm, 0, sizeof(jvm));
    return 0;
}

/* Rows of type, field, offset and address. Returns where the pointer to the heap is. */
static uint64_t make_tables(uint64_t *exports)
{
    uint64_t heap = words(1);
    uint64_t flag = text("JVMFlag");
    uint64_t flags = words(words(text("UseG1GC"), BASE + 8, 0, 0));
    uint64_t fields = words(text("Universe"), text("_collectedHeap"), 0, heap, //
                            text("Klass"), text("_super"), 16, 0,              //
                            text("Klass"), text("_name"), 24, 0,               //
                            text("Symbol"), text("_body"), 1ULL << 40, 0,      //
                            flag, text("_name"), 0, 0,                         //
                            flag, text("_addr"), 8, 0,                         //
                            flag, text("flags"), 0, flags, 0);
    uint64_t values[EXPORT_COUNT] = {fields, 32, 0, 8, 16, 24, words(flag, 16, 0), 16, 0, 8};

    for (int i = 0; i < EXPORT_COUNT; i++)
        exports[i] = words(values[i]);
    return heap;
}

static void vmstructs_give_what_is_there_and_sane(void **)
{
    uint64_t exports[EXPORT_COUNT];
    struct vmstructs vm;

    make_tables(exports);
    assert_int_equal(vmstructs_read(&jvm, exports, &vm), 0);
    assert_int_equal(vm.at[VM_KLASS_NAME], 24);
    assert_int_equal(vm.at[VM_USE_G1], BASE + 8);
    assert_false(vmstructs_has(&vm, VM_KLASS_NAME, VM_SYMBOL_LENGTH));
    assert_false(vmstructs_has(&vm, VM_SYMBOL_BODY));
}

static void vmstructs_wait_for_the_heap(void **)
{
    uint64_t exports[EXPORT_COUNT];
    struct vmstructs vm;

    *words_at(make_tables(exports)) = 0;
    assert_int_equal(vmstructs_read(&jvm, exports, &vm), -EAGAIN);
    *words_at(exports[EXPORT_FIELDS]) = 0;
    assert_int_equal(vmstructs_read(&jvm, exports, &vm), -EAGAIN);
}

static void vmstructs_without_an_end_are_refused(void **)
{
    uint64_t exports[EXPORT_COUNT];
    struct vmstructs vm;
    uint64_t name = text("Klass");

    make_tables(exports);
    *words_at(exports[EXPORT_FIELDS]) = BASE + jvm.used;
    while (jvm.used < SIZE)
        words(name);
    assert_int_equal(vmstructs_read(&jvm, exports, &vm), -EINVAL);
    assert_in_range(jvm.reads, 1, 100);

    *words_at(exports[EXPORT_FIELD_STRIDE]) = -32;
    assert_int_equal(vmstructs_read(&jvm, exports, &vm), -EINVAL);
}

struct region {
    uint8_t magic[8];
    uint32_t used, overflow, modified[2], first_entry, entries;
    uint32_t length, name, vector_length, type, data;
    char text[4];
    uint64_t value;
};

static const struct region honest = {
    {0xca, 0xfe, 0xc0, 0xc0, 1, 2}, 64, 0, {0}, 32, 1, 32, 20, 0, 'J', 24, "abc", 7};

/* Where the counter lies in the region, 0 if it is not there, or -1 on a refusal. */
static int64_t find(const struct region *region)
{
    uint64_t start = put(region, sizeof(*region));
    uint64_t address = start;

    if (!perfdata_find(&jvm, start, (const char *[]){"abc"}, 1, &address))
        return -1;
    return (int64_t)(address - start);
}

#define find_with(field, lie)          \
    ({                                 \
        struct region region = honest; \
        region.field = lie;            \
        find(&region);                 \
    })

static void perfdata_is_not_trusted(void **)
{
    assert_int_equal(find(&honest), offsetof(struct region, value));
    assert_int_equal(find_with(magic[0], 0), -1);
    assert_int_equal(find_with(used, UINT32_MAX), -1);
    assert_int_equal(find_with(first_entry, UINT32_MAX), -1);
    assert_int_equal(find_with(entries, UINT32_MAX), -1);
    assert_int_equal(find_with(length, 0), -1);
    assert_int_equal(find_with(length, -32), -1);
    assert_int_equal(find_with(name, UINT32_MAX), 0);
    assert_int_equal(find_with(data, UINT32_MAX), 0);
    assert_int_equal(find_with(text[3], 'd'), 0);
}

/* A thread is its buffer's start, top and end, its total, and the next thread. */
static struct vmstructs thread_layout(enum vm_fact root, uint64_t value)
{
    struct vmstructs vm;

    memset(&vm, -1, sizeof(vm));
    vm.at[VM_THREAD_TLAB] = vm.at[VM_TLAB_START] = vm.at[VM_THREADS_LENGTH] = 0;
    vm.at[VM_TLAB_TOP] = vm.at[VM_THREADS_ITEMS] = 8;
    vm.at[VM_TLAB_END] = 16;
    vm.at[VM_THREAD_ALLOCATED] = 24;
    vm.at[VM_THREAD_NEXT] = 32;
    vm.at[root] = (int64_t)words(value);
    assert_true(threads_can_walk(&vm));
    return vm;
}

static void a_chain_of_threads_that_loops_is_refused(void **)
{
    uint64_t torn = words(0, 5000, 6000, 1, 0);
    uint64_t middle = words(100, 130, 200, 1000, torn);
    struct vmstructs vm = thread_layout(VM_FIRST_THREAD, words(0, 0, 0, 0, middle));
    struct threads threads;

    assert_int_equal(threads_walk(&vm, &jvm, &threads), 0);
    assert_int_equal(threads.allocated, 1031);

    words_at(torn)[4] = middle;
    assert_int_equal(threads_walk(&vm, &jvm, &threads), -E2BIG);
    assert_in_range(jvm.reads, 1, 100);
}

static void an_array_of_threads_is_bounded(void **)
{
    uint64_t items = words(words(100, 130, 200, 1000), 8);
    uint64_t list = words(1, items);
    struct vmstructs vm = thread_layout(VM_THREADS, list);
    struct threads threads;

    assert_int_equal(threads_walk(&vm, &jvm, &threads), 0);
    assert_int_equal(threads.allocated, 1030);
    *words_at(list) = 2;
    assert_int_equal(threads_walk(&vm, &jvm, &threads), -EAGAIN);
    *words_at(list) = THREADS_MAX + 1;
    assert_int_equal(threads_walk(&vm, &jvm, &threads), -E2BIG);
}

static void a_revisit_leaves_out_threads_that_ended(void **)
{
    uint64_t first = words(0, 0, 0, 10, 0);
    uint64_t second = words(0, 0, 0, 200, 0);
    struct vmstructs vm = thread_layout(VM_THREADS, words(2, words(first, second)));
    struct threads threads;

    vm.at[VM_THREAD_TERMINATED] = 32;
    assert_int_equal(threads_walk(&vm, &jvm, &threads), 0);
    words_at(first)[3] = 15;
    assert_int_equal(threads_revisit(&vm, &jvm, &threads), 215);
    words_at(second)[4] = 1;
    assert_int_equal(threads_revisit(&vm, &jvm, &threads), 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(vmstructs_give_what_is_there_and_sane, forget),
        cmocka_unit_test_setup(vmstructs_wait_for_the_heap, forget),
        cmocka_unit_test_setup(vmstructs_without_an_end_are_refused, forget),
        cmocka_unit_test_setup(perfdata_is_not_trusted, forget),
        cmocka_unit_test_setup(a_chain_of_threads_that_loops_is_refused, forget),
        cmocka_unit_test_setup(an_array_of_threads_is_bounded, forget),
        cmocka_unit_test_setup(a_revisit_leaves_out_threads_that_ended, forget),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
