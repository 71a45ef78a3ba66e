/*
 * An ELF file that a target has mapped. Addresses are the file's own virtual addresses: add the
 * target's load bias to get one in its memory. The file may lie; every access is bounded.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

#define BINARY_SIZE_MAX (4LL << 30)

struct binary;
struct Elf;
struct Elf_Scn;

struct symbol {
    const char *name;
    uint64_t address;
    uint64_t size;
    bool is_function;
};

struct address_range {
    uint64_t start;
    uint64_t end;
};

typedef VECTOR(uint64_t) address_list;

/*
 * Takes over `fd`. Fails with -ENOEXEC for what is not ELF, -ENOTSUP for another architecture, and
 * -EBADMSG for a file that is damaged or past a limit.
 */
int binary_open(int fd, const char *path, struct binary **binary, struct error *error);
void binary_close(struct binary *binary);

int binary_fd(const struct binary *binary);
/* The path as the target sees it, for messages only. */
const char *binary_path(const struct binary *binary);
/* For libelf and libdw. */
struct Elf *binary_elf(const struct binary *binary);
/* Gives back the memory that reading the file took. Pointers into the file stay valid. */
void binary_rest(const struct binary *binary);

/* The file's contents before relocation; nullptr unless all of them are in the file. */
const void *binary_bytes(const struct binary *binary, uint64_t address, size_t size);
/* The same, with how much of the segment follows. */
const void *binary_tail(const struct binary *binary, uint64_t address, size_t *size);
/* nullptr unless a string of at most 4095 bytes ends there. */
const char *binary_string(const struct binary *binary, uint64_t address);
bool binary_file_offset(const struct binary *binary, uint64_t address, uint64_t *offset);
/* The load bias is this, plus the address of the file's first code, less that code's offset. */
uint64_t binary_code_shift(const struct binary *binary);
struct Elf_Scn *binary_find_section(const struct binary *binary, const char *name);
bool binary_section(const struct binary *binary, const char *name, struct address_range *range);
/* The function that holds `address`, by the unwind table, which stripping leaves in place. */
bool binary_function(const struct binary *binary, uint64_t address, struct address_range *range);

/* Visits the defined symbols of .symtab, or of .dynsym if the file is stripped, in one pass. */
void binary_each_symbol(const struct binary *binary,
                        void (*visit)(const struct symbol *symbol, void *context), void *context);

/*
 * Looks up `count` names in one pass. A name that ends in '*' is a prefix. A compiler's clone
 * (name.isra.0, name.lto_priv.0) matches if nothing better does; a fragment (.cold, .part) never.
 * found[i] is zeroed where there is no match.
 */
void binary_find_symbols(const struct binary *binary, const char *const *names, size_t count,
                         struct symbol *found);

typedef void symbol_match_visitor(size_t index, const struct symbol *symbol, void *context);
/* The same pass, visiting every match, clones included, with the index of the name it matches. */
void binary_match_symbols(const struct binary *binary, const char *const *names, size_t count,
                          symbol_match_visitor *visit, void *context);

/* Where .dynsym defines the name, or 0: quick enough to ask of every file that a process maps. */
uint64_t binary_export(const struct binary *binary, const char *name);
#define binary_exports(binary, name) (binary_export(binary, name) != 0)
/* Whether it links to a function whose name starts so. A static program may hold any. */
bool binary_may_call(const struct binary *binary, const char *prefix);

/*
 * Visits each slot that relocation points at an address in the same file. Any other such pointer
 * is already in the file's bytes.
 */
void binary_each_pointer(const struct binary *binary,
                         void (*visit)(uint64_t slot, uint64_t target, void *context),
                         void *context);
