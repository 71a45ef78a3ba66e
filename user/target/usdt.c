#include "target/usdt.h"

#include <gelf.h>
#include <string.h>

#define NOTE_TYPE 3
#define NOTE_OWNER "stapsdt"
#define NOTES_SIZE_MAX (16 << 20)

struct note_addresses {
    uint64_t site;
    uint64_t base;
    uint64_t semaphore;
};

static const char *take_string(const char **at, const char *end)
{
    const char *text = *at;
    const char *nul = text ? memchr(text, 0, end - text) : nullptr;

    *at = nul ? nul + 1 : nullptr;
    return nul ? text : nullptr;
}

static void read_note(const char *at, size_t size, uint64_t base, usdt_list *sites)
{
    const char *end = at + size;
    struct note_addresses addresses;
    struct usdt_site site;

    if (size < sizeof(addresses))
        return;
    memcpy(&addresses, at, sizeof(addresses));
    at += sizeof(addresses);
    site.provider = take_string(&at, end);
    site.name = take_string(&at, end);
    site.arguments = take_string(&at, end);

    /* Tools that move a file's contents leave its notes alone; the base section shows how far. */
    uint64_t moved = base && addresses.base ? base - addresses.base : 0;

    site.address = addresses.site + moved;
    site.semaphore = addresses.semaphore ? addresses.semaphore + moved : 0;
    if (site.arguments && addresses.site)
        *vector_push(sites) = site;
}

void usdt_read(const struct binary *binary, usdt_list *sites)
{
    Elf_Data *data = elf_getdata(binary_find_section(binary, ".note.stapsdt"), nullptr);
    struct address_range base = {};
    size_t owner;
    size_t description;
    GElf_Nhdr note;

    if (!data || !data->d_buf || data->d_size > NOTES_SIZE_MAX)
        return;
    binary_section(binary, ".stapsdt.base", &base);
    for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &description));) {
        const char *bytes = data->d_buf;

        if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof(NOTE_OWNER) &&
            memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0)
            read_note(bytes + description, note.n_descsz, base.start, sites);
    }
}

bool usdt_argument(const struct usdt_site *site, unsigned index, struct insn_argument *argument)
{
    const char *at = site->arguments + strspn(site->arguments, " ");

    for (unsigned i = 0; i < index; i++) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }

    /* SIZE@OPERAND, where a negative size marks a signed value. */
    auto_free char *text = must(strndup(at, strcspn(at, " ")));
    char *operand;
    long size = strtol(text, &operand, 10);

    if (*operand != '@' || size < -8 || size > 8 || !size || !argument_parse(operand + 1, argument))
        return false;
    argument->size = labs(size);
    return true;
}

static bool spells(const char *typed, const char *name)
{
    for (; *typed; typed++, name++) {
        if (*typed == '-' && name[0] == '_' && name[1] == '_')
            name++;
        else if (*typed != *name)
            return false;
    }
    return !*name;
}

bool usdt_is(const struct usdt_site *site, const char *provider, const char *name)
{
    return spells(provider, site->provider) && spells(name, site->name);
}
