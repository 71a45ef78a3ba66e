#include "runtime/jvm/perfdata.h"

#include <string.h>

#include "base/alloc.h"

/* Version 2 of the format, which jstat relies on across releases. */
#define MAJOR_VERSION 2
#define TYPE_LONG 'J'

static const uint8_t magic[] = {0xca, 0xfe, 0xc0, 0xc0};

struct prologue {
    uint8_t magic[sizeof(magic)];
    uint8_t byte_order;
    uint8_t major_version;
    uint8_t minor_version;
    uint8_t accessible;
    uint32_t used;
    uint32_t overflow;
    uint64_t modified;
    uint32_t first_entry;
    uint32_t entries;
};

struct entry {
    uint32_t length;
    uint32_t name;
    uint32_t vector_length;
    uint8_t type;
    uint8_t flags;
    uint8_t units;
    uint8_t variability;
    uint32_t data;
};

static bool is_counter_named(const struct entry *entry, const char *bytes, const char *name)
{
    size_t size = strlen(name) + 1;

    return entry->type == TYPE_LONG && !entry->vector_length &&
           entry->data + sizeof(uint64_t) <= entry->length && entry->name + size <= entry->length &&
           memcmp(bytes + entry->name, name, size) == 0;
}

bool perfdata_find(struct memory *memory, uint64_t start, const char *const *names, size_t count,
                   uint64_t *addresses)
{
    struct prologue prologue;

    if (!memory_read(memory, start, &prologue, sizeof(prologue)) ||
        memcmp(prologue.magic, magic, sizeof(magic)) != 0 ||
        prologue.major_version != MAJOR_VERSION || prologue.used > PERFDATA_SIZE_MAX)
        return false;

    auto_free char *region = must(malloc(prologue.used + 1));
    size_t at = prologue.first_entry;

    if (!memory_read(memory, start, region, prologue.used))
        return false;
    for (uint32_t i = 0; i < prologue.entries; i++) {
        struct entry entry;

        if (at + sizeof(entry) > prologue.used)
            return false;
        memcpy(&entry, region + at, sizeof(entry));
        if (entry.length < sizeof(entry) || at + entry.length > prologue.used)
            return false;
        for (size_t n = 0; n < count; n++) {
            if (is_counter_named(&entry, region + at, names[n]))
                addresses[n] = start + at + entry.data;
        }
        at += entry.length;
    }
    return true;
}
