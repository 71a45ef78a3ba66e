#include "target/memory.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct memory {
    pid_t pid;
    int fd;
    uint64_t bias;
    bool sampling;
    bool gone;
    chunk_list chunks;
    uint64_t used; /* a mask of the chunks that this sample has read */
    struct recipe recipe;
};

struct memory *memory_open(pid_t pid, int fd, uint64_t bias)
{
    struct memory *memory = alloc_new(struct memory);

    memory->pid = pid;
    memory->fd = fd;
    memory->bias = bias;
    return memory;
}

void memory_close(struct memory *memory)
{
    if (!memory)
        return;
    cleanup_close(&memory->fd);
    vector_free(&memory->chunks);
    free(memory);
}

uint64_t memory_bias(const struct memory *memory)
{
    return memory->bias;
}

chunk_list *memory_begin(struct memory *memory)
{
    memory->sampling = true;
    return &memory->chunks;
}

const struct recipe *memory_end(struct memory *memory, bool whole)
{
    struct recipe recipe = {};

    for (size_t i = 0; i < memory->chunks.count; i++) {
        if (memory->used >> i & 1)
            recipe.address[recipe.count++] = memory->chunks.items[i].address;
    }
    memory->used = 0;
    vector_free(&memory->chunks);
    memory->sampling = false;
    if (!whole || memcmp(&recipe, &memory->recipe, sizeof(recipe)) == 0)
        return nullptr;
    memory->recipe = recipe;
    return &memory->recipe;
}

bool memory_is_gone(const struct memory *memory)
{
    return memory->gone;
}

static bool read_live(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    ssize_t got = memory->fd < 0 ? 0 : pread(memory->fd, buffer, size, (off_t)address);

    memory->gone |= got == 0;
    return got == (ssize_t)size;
}

void memory_prefetch(struct memory *memory)
{
    size_t count = memory->recipe.count;
    struct iovec here[RECIPE_MAX];
    struct iovec there[RECIPE_MAX];
    char byte;

    if (!count || memory->chunks.count)
        return;
    free(memory->chunks.items);
    memory->chunks = (chunk_list){must(malloc(count * sizeof(struct chunk))), 0, count};
    for (size_t i = 0; i < count; i++) {
        memory->chunks.items[i].address = memory->recipe.address[i];
        here[i] = (struct iovec){memory->chunks.items[i].bytes, CHUNK_SIZE};
        there[i] = (struct iovec){(void *)memory->recipe.address[i], CHUNK_SIZE};
    }

    ssize_t got = process_vm_readv(memory->pid, here, count, there, count, 0);

    /* That went by PID. It read this program only if the descriptor still can. */
    if (got > 0 && read_live(memory, memory->recipe.address[0], &byte, 1))
        memory->chunks.count = got / CHUNK_SIZE;
}

/* nullptr if it cannot be read, or there is no room for it. */
static const struct chunk *chunk_at(struct memory *memory, uint64_t address)
{
    vector_each(chunk, &memory->chunks) {
        if (chunk->address == address)
            return chunk;
    }
    if (memory->chunks.count == RECIPE_MAX)
        return nullptr;

    struct chunk *fresh = vector_push(&memory->chunks);

    fresh->address = address;
    if (read_live(memory, address, fresh->bytes, CHUNK_SIZE))
        return fresh;
    memory->chunks.count--;
    return nullptr;
}

void memory_refresh(struct memory *memory)
{
    vector_each(chunk, &memory->chunks) {
        struct chunk fresh = *chunk;

        if (read_live(memory, fresh.address, fresh.bytes, CHUNK_SIZE))
            *chunk = fresh;
    }
}

bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    char *next = buffer;

    while (size && memory->sampling) {
        size_t skip = address % CHUNK_SIZE;
        size_t part = size < CHUNK_SIZE - skip ? size : CHUNK_SIZE - skip;
        const struct chunk *chunk = chunk_at(memory, address - skip);

        if (!chunk)
            break;
        memory->used |= 1ULL << (chunk - memory->chunks.items);
        memcpy(next, chunk->bytes + skip, part);
        next += part;
        address += part;
        size -= part;
    }
    return !size || read_live(memory, address, next, size);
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
    /* A chunk at a time, since the page after the string may not be there. */
    for (size_t done = 0, part; done < size - 1; done += part) {
        part = CHUNK_SIZE - (address + done) % CHUNK_SIZE;
        part = part < size - 1 - done ? part : size - 1 - done;
        if (!memory_read(memory, address + done, buffer + done, part)) {
            buffer[0] = '\0';
            return false;
        }
        if (memchr(buffer + done, 0, part))
            break;
    }
    buffer[size - 1] = '\0';
    return true;
}
