/* The pointers that the dynamic linker will write, read from the file before it has. */
#include <gelf.h>
#include <string.h>

#include "target/binary.h"

#define RELOCATIONS_MAX (16 << 20)

static void each_in_section(const struct binary *binary, const char *name,
                            void (*visit)(uint64_t slot, uint64_t target, void *context),
                            void *context)
{
    Elf_Scn *section = binary_find_section(binary, name);
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header) || header.sh_size / sizeof(Elf64_Rela) > RELOCATIONS_MAX)
        return;

    Elf_Data *relocations = elf_getdata(section, nullptr);
    Elf_Data *symbols = elf_getdata(elf_getscn(binary_elf(binary), header.sh_link), nullptr);
    size_t size = relocations && relocations->d_buf ? relocations->d_size : 0;
    Elf64_Rela entry;

    for (size_t at = 0; at + sizeof(entry) <= size; at += sizeof(entry)) {
        memcpy(&entry, (const char *)relocations->d_buf + at, sizeof(entry));

        int index = (int)ELF64_R_SYM(entry.r_info);
        GElf_Sym symbol = {};

        if (!index || (gelf_getsym(symbols, index, &symbol) && symbol.st_shndx != SHN_UNDEF))
            visit(entry.r_offset, symbol.st_value + entry.r_addend, context);
    }
}

void binary_each_pointer(const struct binary *binary,
                         void (*visit)(uint64_t slot, uint64_t target, void *context),
                         void *context)
{
    each_in_section(binary, ".rela.dyn", visit, context);
    each_in_section(binary, ".rela.plt", visit, context);
    binary_rest(binary);
}
