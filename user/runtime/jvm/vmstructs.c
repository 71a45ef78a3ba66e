#include "runtime/jvm/vmstructs.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"

#define PAGE 4096
#define CACHED_PAGES 61
#define NAME_MAX_SIZE 48
#define ROW_SIZE_MAX 256
/* No structure that is read is anywhere near this large. */
#define OFFSET_MAX (1 << 20)
#define ADDRESS_MAX (1ULL << 32)

const char *const vm_export_names[EXPORT_COUNT] = {
    [EXPORT_FIELDS] = "gHotSpotVMStructs",
    [EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
    [EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [EXPORT_TYPES] = "gHotSpotVMTypes",
    [EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

/* A fact has one row for each name that it has gone by. */
struct wanted {
    enum vm_fact fact;
    const char *name;
    const char *field;
};

static const struct wanted fields[] = {
    {VM_METHOD_CONST, "Method", "_constMethod"},
    {VM_CONST_METHOD_POOL, "ConstMethod", "_constants"},
    {VM_CONST_METHOD_NAME, "ConstMethod", "_name_index"},
    {VM_POOL_HOLDER, "ConstantPool", "_pool_holder"},
    {VM_KLASS_NAME, "Klass", "_name"},
    {VM_SYMBOL_LENGTH, "Symbol", "_length"},
    {VM_SYMBOL_BODY, "Symbol", "_body"},
    {VM_TASK_METHOD, "CompileTask", "_method"},
    {VM_TASK_OSR_BCI, "CompileTask", "_osr_bci"},
    {VM_TASK_LEVEL, "CompileTask", "_comp_level"},
    {VM_NMETHOD_METHOD, "nmethod", "_method"},
    {VM_NMETHOD_METHOD, "CompiledMethod", "_method"},
    {VM_NMETHOD_STATE, "nmethod", "_state"},
    {VM_NMETHOD_ID, "nmethod", "_compile_id"},
    {VM_THREAD_TLAB, "Thread", "_tlab"},
    {VM_THREAD_ALLOCATED, "Thread", "_allocated_bytes"},
    {VM_THREAD_NEXT, "JavaThread", "_next"},
    {VM_THREAD_TERMINATED, "JavaThread", "_terminated"},
    {VM_THREAD_FRAMES, "JavaThread", "_vframe_array_head"},
    {VM_FRAME_METHOD, "vframeArrayElement", "_method"},
    {VM_TLAB_START, "ThreadLocalAllocBuffer", "_start"},
    {VM_TLAB_TOP, "ThreadLocalAllocBuffer", "_top"},
    {VM_TLAB_END, "ThreadLocalAllocBuffer", "_end"},
    {VM_THREADS_LENGTH, "ThreadsList", "_length"},
    {VM_THREADS_ITEMS, "ThreadsList", "_threads"},
    {VM_HEAP_COLLECTIONS, "CollectedHeap", "_total_collections"},
    {VM_CODE_HEAP_SHIFT, "CodeHeap", "_log2_segment_size"},
    {VM_ARRAY_LENGTH, "GrowableArrayBase", "_len"},
    {VM_ARRAY_LENGTH, "GenericGrowableArray", "_len"},
    {VM_ARRAY_ITEMS, "GrowableArray<int>", "_data"},
    {VM_FLAG_NAME, "JVMFlag", "_name"},
    {VM_FLAG_NAME, "Flag", "_name"},
    {VM_FLAG_ADDRESS, "JVMFlag", "_addr"},
    {VM_FLAG_ADDRESS, "Flag", "_addr"},
    {VM_HEAP, "Universe", "_collectedHeap"},
    {VM_RELEASE, "Abstract_VM_Version", "_s_vm_release"},
    {VM_PERF_START, "PerfMemory", "_start"},
    {VM_THREADS, "ThreadsSMRSupport", "_java_thread_list"},
    {VM_FIRST_THREAD, "Threads", "_thread_list"},
    {VM_CODE_HEAP, "CodeCache", "_heap"},
    {VM_CODE_HEAPS, "CodeCache", "_heaps"},
    {VM_FLAGS, "JVMFlag", "flags"},
    {VM_FLAGS, "Flag", "flags"},
    {0},
};

static const struct wanted types[] = {
    {VM_POOL_SIZE, "ConstantPool", nullptr},
    {VM_FRAMES_SIZE, "vframeArray", nullptr},
    {VM_FRAME_SIZE, "vframeArrayElement", nullptr},
    {VM_FLAG_SIZE, "JVMFlag", nullptr},
    {VM_FLAG_SIZE, "Flag", nullptr},
    {0},
};

static const struct wanted flags[] = {
    {VM_USE_PERF_DATA, "UsePerfData", nullptr},
    {VM_CODE_CACHE_SIZE, "ReservedCodeCacheSize", nullptr},
    {VM_USE_SERIAL, "UseSerialGC", nullptr},
    {VM_USE_PARALLEL, "UseParallelGC", nullptr},
    {VM_USE_CMS, "UseConcMarkSweepGC", nullptr},
    {VM_USE_G1, "UseG1GC", nullptr},
    {VM_USE_ZGC, "UseZGC", nullptr},
    {VM_USE_SHENANDOAH, "UseShenandoahGC", nullptr},
    {VM_USE_EPSILON, "UseEpsilonGC", nullptr},
    {0},
};

/* The rows point at thousands of names on a few dozen pages: one system call a page. */
struct reader {
    struct memory *memory;
    uint64_t held[CACHED_PAGES]; /* the page's number, plus one */
    char pages[CACHED_PAGES][PAGE];
};

/* A table ends with a row that has no name. The columns are offsets into a row. */
struct table {
    const struct wanted *wanted;
    uint64_t rows;
    uint64_t stride;
    uint64_t name;
    uint64_t field;
    uint64_t offset;
    uint64_t address;
};

/* The rest of the page that holds `address`, or nullptr. */
static const char *page_tail(struct reader *reader, uint64_t address)
{
    uint64_t page = address / PAGE;
    size_t slot = page % CACHED_PAGES;

    if (reader->held[slot] != page + 1) {
        reader->held[slot] = 0;
        if (!memory_read(reader->memory, page * PAGE, reader->pages[slot], PAGE))
            return nullptr;
        reader->held[slot] = page + 1;
    }
    return reader->pages[slot] + address % PAGE;
}

static bool read_word(struct reader *reader, uint64_t address, uint64_t *value)
{
    const char *bytes = address % sizeof(*value) ? nullptr : page_tail(reader, address);

    if (bytes)
        memcpy(value, bytes, sizeof(*value));
    return bytes;
}

/* Follows the pointer at `cell`. A null one gives an empty name, and a long name is cut. */
static bool read_name(struct reader *reader, uint64_t cell, char name[NAME_MAX_SIZE])
{
    uint64_t address;

    name[0] = name[NAME_MAX_SIZE - 1] = '\0';
    if (!read_word(reader, cell, &address))
        return false;
    if (!address)
        return true;
    if (address % PAGE > PAGE - NAME_MAX_SIZE)
        return memory_string(reader->memory, address, name, NAME_MAX_SIZE);

    const char *bytes = page_tail(reader, address);

    if (bytes)
        memcpy(name, bytes, NAME_MAX_SIZE - 1);
    return bytes;
}

static int read_fact(struct reader *reader, const struct table *table, uint64_t row,
                     enum vm_fact fact, struct vmstructs *vm)
{
    bool is_address = fact >= VM_HEAP;
    uint64_t value;

    if (!read_word(reader, row + (is_address ? table->address : table->offset), &value))
        return -EAGAIN;
    if (is_address)
        value -= memory_bias(reader->memory);
    if (value < (is_address ? ADDRESS_MAX : OFFSET_MAX))
        vm->at[fact] = (int64_t)value;
    return 0;
}

static int read_row(struct reader *reader, const struct table *table, uint64_t row,
                    const char *name, struct vmstructs *vm)
{
    char field[NAME_MAX_SIZE];

    for (const struct wanted *wanted = table->wanted; wanted->name; wanted++) {
        if (name[0] != wanted->name[0] || strcmp(name, wanted->name) != 0)
            continue;
        if (wanted->field && !read_name(reader, row + table->field, field))
            return -EAGAIN;
        if (!wanted->field || strcmp(field, wanted->field) == 0)
            return read_fact(reader, table, row, wanted->fact, vm);
    }
    return 0;
}

static int read_table(struct reader *reader, const struct table *table, struct vmstructs *vm)
{
    if (!table->stride)
        return -EAGAIN;
    if (table->stride > ROW_SIZE_MAX || table->name >= table->stride ||
        table->field >= table->stride || table->offset >= table->stride ||
        table->address >= table->stride)
        return -EINVAL;

    for (uint64_t i = 0; i < VMSTRUCTS_ROWS_MAX; i++) {
        uint64_t row = table->rows + i * table->stride;
        char name[NAME_MAX_SIZE];

        if (!read_name(reader, row + table->name, name))
            return -EAGAIN;
        if (!name[0])
            return 0;

        int status = read_row(reader, table, row, name, vm);

        if (status < 0)
            return status;
    }
    return -EINVAL;
}

/* Starts afresh, reading the table of fields. `value` gets those of the exported variables. */
static int read_fields(struct reader *reader, const uint64_t *exports, uint64_t *value,
                       struct vmstructs *vm)
{
    memset(reader->held, 0, sizeof(reader->held));
    memset(vm, -1, sizeof(*vm));
    for (int i = 0; i < EXPORT_COUNT; i++) {
        if (!exports[i])
            return -EINVAL;
        if (!read_word(reader, memory_bias(reader->memory) + exports[i], &value[i]))
            return -EAGAIN;
    }
    return read_table(reader,
                      &(struct table){fields, value[EXPORT_FIELDS], value[EXPORT_FIELD_STRIDE],
                                      value[EXPORT_FIELD_TYPE], value[EXPORT_FIELD_NAME],
                                      value[EXPORT_FIELD_OFFSET], value[EXPORT_FIELD_ADDRESS]},
                      vm);
}

static int read_flags(struct reader *reader, struct vmstructs *vm)
{
    struct table table = {.wanted = flags,
                          .stride = vm->at[VM_FLAG_SIZE],
                          .name = vm->at[VM_FLAG_NAME],
                          .address = vm->at[VM_FLAG_ADDRESS]};

    if (!vmstructs_static(vm, reader->memory, VM_FLAGS, &table.rows, sizeof(table.rows)))
        return -EINVAL;
    return read_table(reader, &table, vm);
}

int vmstructs_read(struct memory *memory, const uint64_t exports[EXPORT_COUNT],
                   struct vmstructs *vm)
{
    auto_free struct reader *reader = alloc_new(struct reader);
    uint64_t value[EXPORT_COUNT];
    uint64_t heap;

    reader->memory = memory;

    int status = read_fields(reader, exports, value, vm);

    if (status < 0)
        return status;
    if (!vmstructs_static(vm, memory, VM_HEAP, &heap, sizeof(heap)) || !heap)
        return -EAGAIN;

    /* The tables are surely complete now, but need not have been a moment ago. */
    if (read_fields(reader, exports, value, vm) < 0 ||
        read_table(reader,
                   &(struct table){types, value[EXPORT_TYPES], value[EXPORT_TYPE_STRIDE],
                                   value[EXPORT_TYPE_NAME], .offset = value[EXPORT_TYPE_SIZE]},
                   vm) < 0 ||
        read_flags(reader, vm) < 0)
        return -EINVAL;
    return 0;
}

bool vmstructs_has_all(const struct vmstructs *vm, const enum vm_fact *facts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (vm->at[facts[i]] < 0)
            return false;
    }
    return true;
}

bool vmstructs_static(const struct vmstructs *vm, struct memory *memory, enum vm_fact fact,
                      void *value, size_t size)
{
    return vm->at[fact] >= 0 &&
           memory_read(memory, memory_bias(memory) + vm->at[fact], value, size);
}
