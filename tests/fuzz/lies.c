#include "lies.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bucket.h"
#include "fuzz.h"

struct extent {
    uint64_t address;
    size_t size;
};

typedef VECTOR(struct extent) extent_list;

struct patch {
    uint64_t at;
    uint64_t value;
    size_t size;
};

struct memory {
    pid_t pid;
    uint64_t bias;
};

static struct memory process;
static struct binary *copy;
static bool honest;
static extent_list memory_reads, file_reads;
static VECTOR(struct patch) memory_patches, file_undo;
static VECTOR(struct lie) told, symbol_lies;

static void note(extent_list *reads, uint64_t address, size_t size)
{
    if (honest && size)
        *vector_push(reads) = (struct extent){address, size};
}

static bool read_truth(uint64_t address, void *buffer, size_t size)
{
    return process_vm_readv(process.pid, &(struct iovec){buffer, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) == (ssize_t)size;
}

/* With an odd number of lies, every unmapped address holds one of them. */
static bool invent(uint64_t address, uint8_t *bytes, size_t size)
{
    for (size_t i = 0; told.count % 2 && i < size; i++) {
        uint64_t word = lie_about(&told.items[(address + i) / 8 % told.count], address);

        bytes[i] = word >> (address + i) % 8 * 8;
    }
    return told.count % 2;
}

uint64_t memory_bias(const struct memory *memory)
{
    return memory->bias;
}

bool memory_read(struct memory *, uint64_t address, void *buffer, size_t size)
{
    memset(buffer, 0, size); /* lets the sanitizer check the caller's size */
    if (!read_truth(address, buffer, size))
        return invent(address, buffer, size);
    note(&memory_reads, address, size);
    vector_each(patch, &memory_patches) {
        if (patch->at - address < size)
            memcpy((char *)buffer + (patch->at - address), &patch->value,
                   MIN(patch->size, size - (patch->at - address)));
    }
    return true;
}

void memory_refresh(struct memory *)
{
}

bool memory_is_gone(const struct memory *)
{
    return false;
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
    bool read = memory_read(memory, address, buffer, size);

    buffer[size - 1] = '\0';
    return read;
}

/* The linker sends calls from other files here: see FUZZ_WRAP. */
#define WRAP(name) typeof(name) __real_##name, __wrap_##name

WRAP(binary_bytes);
WRAP(binary_tail);
WRAP(binary_string);
WRAP(binary_find_symbols);

const void *__wrap_binary_bytes(const struct binary *binary, uint64_t address, size_t size)
{
    note(&file_reads, address, size);
    return __real_binary_bytes(binary, address, size);
}

const void *__wrap_binary_tail(const struct binary *binary, uint64_t address, size_t *size)
{
    note(&file_reads, address, sizeof(uint64_t));
    return __real_binary_tail(binary, address, size);
}

const char *__wrap_binary_string(const struct binary *binary, uint64_t address)
{
    note(&file_reads, address, sizeof(uint64_t));
    return __real_binary_string(binary, address);
}

void __wrap_binary_find_symbols(const struct binary *binary, const char *const *names, size_t count,
                                struct symbol *found)
{
    __real_binary_find_symbols(binary, names, count, found);
    for (size_t i = 0; count && i < symbol_lies.count; i++) {
        const struct lie *lie = &symbol_lies.items[i];
        struct symbol *symbol = &found[lie->read % count];

        if (lie->position % 4 == 0 || !symbol->name)
            *symbol = (struct symbol){};
        else if (lie->position % 4 == 1)
            symbol->address = found[lie->value % count].address ?: 1;
        else if (lie->position % 4 == 2)
            symbol->address = lie_about(lie, symbol->address) ?: 1;
        else
            symbol->size = lie_about(lie, symbol->size);
    }
}

uint64_t lie_about(const struct lie *lie, uint64_t truth)
{
    switch (lie->manner % 4) {
    case 0:
        return lie->value;
    case 1:
        return truth + (int8_t)lie->value;
    case 2:
        return (int8_t)lie->value;
    default:
        if (!memory_reads.count)
            return ~truth;
        return memory_reads.items[(uint32_t)lie->value % memory_reads.count].address +
               (int8_t)(lie->value >> 32) * 8LL;
    }
}

static struct patch aim(const struct lie *lie, const extent_list *reads)
{
    const struct extent *read = &reads->items[lie->read % reads->count];
    size_t size = 8 >> lie->manner / 4 % 4;

    return (struct patch){read->address + lie->position * size % read->size, 0, size};
}

static void write_copy(const struct patch *patch)
{
    ssize_t written = pwrite(binary_fd(copy), &patch->value, patch->size, (off_t)patch->at);

    assert(written == (ssize_t)patch->size);
}

static void lie_in_file(const struct lie *lie)
{
    struct patch patch = aim(lie, &file_reads);
    const void *truth = binary_bytes(copy, patch.at, patch.size);

    if (!truth)
        return;
    memcpy(&patch.value, truth, patch.size);
    binary_file_offset(copy, patch.at, &patch.at);
    *vector_push(&file_undo) = patch;
    patch.value = lie_about(lie, patch.value);
    write_copy(&patch);
}

static void lie_in_memory(const struct lie *lie)
{
    struct patch patch = aim(lie, &memory_reads);

    read_truth(patch.at, &patch.value, patch.size);
    patch.value = lie_about(lie, patch.value);
    *vector_push(&memory_patches) = patch;
}

void liar_forget(void)
{
    memory_reads.count = file_reads.count = 0;
}

void liar_tell(const struct lie *lies, size_t count, unsigned places)
{
    honest = false;
    while (file_undo.count)
        write_copy(&file_undo.items[--file_undo.count]);
    told.count = symbol_lies.count = memory_patches.count = 0;
    for (const struct lie *lie = lies; lie < lies + count; lie++) {
        enum place place = lie->place % PLACE_COUNT;

        *vector_push(&told) = *lie;
        if (place == PLACE_TALLY)
            continue;
        if (!(places >> place & 1))
            place = PLACE_MEMORY;
        if (place == PLACE_SYMBOL)
            *vector_push(&symbol_lies) = *lie;
        else if (place == PLACE_FILE && file_reads.count)
            lie_in_file(lie);
        else if (memory_reads.count)
            lie_in_memory(lie);
    }
}

struct liar liar_open(void)
{
    const char *pid = getenv("JITSTAT_FUZZ_PID");
    auto_free char *path = alloc_format("/proc/%s/maps", pid ?: "0");
    FILE *maps = fopen(path, "re");
    const struct runtime *runtime = nullptr;

    assert(maps && "start this through run.py");
    process.pid = (pid_t)strtol(pid, nullptr, 10);
    for (char line[4096], file[4096]; !runtime && fgets(line, sizeof(line), maps);) {
        uint64_t start, offset;

        if (sscanf(line, "%lx-%*x r-xp %lx %*s %*s %4095s", &start, &offset, file) != 3 ||
            *file != '/')
            continue;

        auto_close int fd = fuzz_copy(file);

        binary_close(copy);
        copy = fuzz_open(fd);
        if (!copy)
            continue;
        process.bias = start - offset + binary_code_shift(copy);
        runtime = runtime_of(copy);
    }
    fclose(maps);
    assert(runtime);
    honest = true;
    return (struct liar){runtime, copy, &process};
}

/* The kernel fills a label with whatever the target holds, but only for a hook that was planned. */
static struct tally make_tally(const struct plan *plan, const struct lie *lie, size_t following)
{
    const struct site *site = &plan->sites.items[lie->read % plan->sites.count].site;
    struct tally tally = {
        .pid = process.pid,
        .tid = process.pid,
        .hook = site->hook,
        .group = site->group,
        .bucket = bucket_of(lie->value),
        .count = lie->position + 1,
        .sum = lie->value,
        .max = lie->value,
        .time = 1,
    };

    for (size_t i = 0; i < MIN(following, SITE_LABELS); i++)
        tally.label[i] = lie_about(&lie[1 + i], 0);
    return tally;
}

void liar_run(const struct liar *liar, const struct plan *plan, const void *layout,
              const struct lie *lies, size_t count)
{
    const struct runtime *runtime = liar->runtime;
    auto_free void *state = must(calloc(1, runtime->state_size ?: 1));
    struct instance instance = {layout, state, liar->binary, liar->memory, nullptr};

    if (runtime->sample)
        runtime->sample(&instance);
    for (size_t i = 0; i < count && plan->sites.count; i++) {
        if (lies[i].place % PLACE_COUNT != PLACE_TALLY)
            continue;

        struct tally tally = make_tally(plan, &lies[i], count - i - 1);

        runtime->record(&instance, &tally);
    }
    if (runtime->sample)
        runtime->sample(&instance);
}
