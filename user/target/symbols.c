/* The symbol tables of a binary. */
#include <gelf.h>
#include <string.h>

#include "target/binary.h"

/* Symbols read between two calls of binary_rest(), which keeps a scan's memory small. */
#define SYMBOLS_PER_REST 8192
#define SYMBOLS_MAX (16 << 20)
#define SIEVE_DEPTH 24
/* A scan would otherwise spend most of its time waiting for each name to reach the cache. */
#define PREFETCH_AHEAD 16

struct table {
    const char *symbols; /* an array of Elf64_Sym, which a damaged file may misalign */
    size_t count;
    const char *names;
    size_t names_size;
};

static bool open_table(const struct binary *binary, const char *name, struct table *table)
{
    Elf_Scn *section = binary_find_section(binary, name);
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || header.sh_size / sizeof(Elf64_Sym) > SYMBOLS_MAX)
        return false;

    Elf_Data *symbols = elf_getdata(section, nullptr);
    Elf_Data *names = elf_rawdata(elf_getscn(binary_elf(binary), header.sh_link), nullptr);

    if (!symbols || !symbols->d_buf || !names || !names->d_buf || !names->d_size)
        return false;
    *table = (struct table){symbols->d_buf, symbols->d_size / sizeof(Elf64_Sym), names->d_buf,
                            names->d_size};
    return table->names[table->names_size - 1] == '\0';
}

/* Past the table's end, an undefined symbol. */
static Elf64_Sym entry_at(const struct table *table, size_t index)
{
    Elf64_Sym entry = {};

    if (index < table->count)
        memcpy(&entry, table->symbols + index * sizeof(entry), sizeof(entry));
    return entry;
}

static bool read_symbol(const struct table *table, size_t index, struct symbol *symbol)
{
    Elf64_Sym entry = entry_at(table, index);

    if (entry.st_shndx == SHN_UNDEF || !entry.st_value || entry.st_name >= table->names_size)
        return false;
    *symbol = (struct symbol){table->names + entry.st_name, entry.st_value, entry.st_size,
                              GELF_ST_TYPE(entry.st_info) == STT_FUNC};
    return true;
}

void binary_each_symbol(const struct binary *binary,
                        void (*visit)(const struct symbol *symbol, void *context), void *context)
{
    struct table table;
    struct symbol symbol;

    if (!open_table(binary, ".symtab", &table) && !open_table(binary, ".dynsym", &table))
        return;
    for (size_t i = 0; i < table.count; i++) {
        if (i % SYMBOLS_PER_REST == SYMBOLS_PER_REST - 1)
            binary_rest(binary);
        __builtin_prefetch(table.names + entry_at(&table, i + PREFETCH_AHEAD).st_name);
        if (read_symbol(&table, i, &symbol))
            visit(&symbol, context);
    }
    binary_rest(binary);
}

struct search {
    const char *const *names;
    size_t count;
    symbol_match_visitor *visit;
    void *context;
    /* For each position and byte, the names (modulo 64) that it does not rule out. */
    uint64_t sieve[SIEVE_DEPTH][256];
};

/* The length of the part that a symbol must start with. */
static size_t stem_length(const char *name)
{
    return strcspn(name, "*");
}

static bool matches(const struct symbol *symbol, const char *name)
{
    size_t stem = stem_length(name);

    if (strncmp(symbol->name, name, stem) != 0)
        return false;

    const char *rest = symbol->name + stem;

    return (name[stem] || !*rest || *rest == '.') && !strstr(rest, ".cold") &&
           !strstr(rest, ".part");
}

static void match(const struct symbol *symbol, void *context)
{
    struct search *search = context;
    uint64_t alive = ~0ULL;

    for (size_t i = 0; i < SIEVE_DEPTH && alive && symbol->name[i]; i++)
        alive &= search->sieve[i][(uint8_t)symbol->name[i]];
    for (size_t i = 0; alive && i < search->count; i++) {
        if (alive >> (i % 64) & 1 && matches(symbol, search->names[i]))
            search->visit(i, symbol, search->context);
    }
}

void binary_match_symbols(const struct binary *binary, const char *const *names, size_t count,
                          symbol_match_visitor *visit, void *context)
{
    auto_free struct search *search = alloc_new(struct search);

    search->names = names;
    search->count = count;
    search->visit = visit;
    search->context = context;
    for (size_t i = 0; i < count; i++) {
        size_t stem = stem_length(names[i]);

        for (size_t at = 0; at < SIEVE_DEPTH; at++) {
            for (int byte = 0; byte < 256; byte++)
                search->sieve[at][byte] |= (uint64_t)(at >= stem || (uint8_t)names[i][at] == byte)
                                           << (i % 64);
        }
    }
    binary_each_symbol(binary, match, search);
}

static void keep_best(size_t index, const struct symbol *symbol, void *context)
{
    struct symbol *found = (struct symbol *)context + index;

    if (!found->name || (strchr(found->name, '.') && !strchr(symbol->name, '.')))
        *found = *symbol;
}

void binary_find_symbols(const struct binary *binary, const char *const *names, size_t count,
                         struct symbol *found)
{
    binary_match_symbols(binary, names, count, keep_best, memset(found, 0, count * sizeof(*found)));
}

/* The run of .dynsym that can hold a name: its bucket in .gnu.hash, and without one all of it. */
static void narrow_by_hash(const struct binary *binary, const char *name, size_t *first,
                           size_t *end)
{
    enum {
        BUCKET_COUNT,
        FIRST_SYMBOL,
        BLOOM_SIZE,
        HEADER_WORDS = 4
    };
    Elf_Data *data = elf_getdata(binary_find_section(binary, ".gnu.hash"), nullptr);
    const uint32_t *words = data && data->d_type == ELF_T_GNUHASH ? data->d_buf : nullptr;
    size_t size = words ? data->d_size / sizeof(*words) : 0;

    if (size < HEADER_WORDS || !words[BUCKET_COUNT])
        return;

    size_t buckets = HEADER_WORDS + 2 * (size_t)words[BLOOM_SIZE];
    size_t chains = buckets + words[BUCKET_COUNT];

    if (chains > size)
        return;
    *first = *end = words[buckets + elf_gnu_hash(name) % words[BUCKET_COUNT]];
    if (*first < words[FIRST_SYMBOL])
        return;
    for (size_t at = chains + *first - words[FIRST_SYMBOL]; at < size; at++) {
        ++*end;
        if (words[at] & 1)
            return;
    }
}

uint64_t binary_export(const struct binary *binary, const char *name)
{
    struct table table;
    struct symbol symbol;

    if (!open_table(binary, ".dynsym", &table))
        return 0;

    size_t first = 0;
    size_t end = table.count;

    narrow_by_hash(binary, name, &first, &end);
    for (size_t i = first; i < end; i++) {
        if (read_symbol(&table, i, &symbol) && strcmp(symbol.name, name) == 0)
            return symbol.address;
    }
    return 0;
}

bool binary_may_call(const struct binary *binary, const char *prefix)
{
    struct table table;

    if (!open_table(binary, ".dynsym", &table))
        return true;
    for (size_t i = 0; i < table.count; i++) {
        Elf64_Sym entry = entry_at(&table, i);

        if (entry.st_name < table.names_size &&
            strncmp(table.names + entry.st_name, prefix, strlen(prefix)) == 0)
            return true;
    }
    return false;
}
