#include "target/binary.h"

#include <errno.h>
#include <gelf.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target/code.h"

#define STRING_MAX 4096
#define SEGMENTS_MAX 256
#define SECTIONS_MAX 4096

/* The one layout of .eh_frame_hdr that linkers write, by its DW_EH_PE encodings. */
struct unwind_header {
    uint8_t version;
    uint8_t frame_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t frame;
    uint32_t count;
};

#define ENCODING_UDATA4 0x03
#define ENCODING_PCREL_SDATA4 0x1b
#define ENCODING_DATAREL_SDATA4 0x3b

struct unwind_row {
    int32_t start;
    int32_t description;
} __attribute__((packed));

struct frame_description {
    uint32_t length;
    uint32_t common;
    int32_t start;
    uint32_t size;
} __attribute__((packed));

struct binary {
    int fd;
    char *path;
    Elf *elf;
    char *image;
    size_t size;
    VECTOR(GElf_Phdr) segments;
    uint64_t unwind_address;
    const struct unwind_row *unwind_rows;
    size_t unwind_count;
};

/* A file's owner can cut it short while it is mapped here. The missing part reads as zeros. */
static void patch_truncated_page(int signal_number, siginfo_t *info, void *)
{
    uintptr_t page = (uintptr_t)info->si_addr & -(uintptr_t)getpagesize();

    if (info->si_code != BUS_ADRERR ||
        mmap((void *)page, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
        signal(signal_number, SIG_DFL);
        raise(signal_number);
    }
}

static void find_unwind_table(struct binary *binary, uint64_t address)
{
    const void *bytes = binary_bytes(binary, address, sizeof(struct unwind_header));
    struct unwind_header header;

    if (!bytes)
        return;
    memcpy(&header, bytes, sizeof(header));
    if (header.version != 1 || header.frame_encoding != ENCODING_PCREL_SDATA4 ||
        header.count_encoding != ENCODING_UDATA4 ||
        header.table_encoding != ENCODING_DATAREL_SDATA4)
        return;
    binary->unwind_address = address;
    binary->unwind_rows =
        binary_bytes(binary, address + sizeof(header), header.count * sizeof(struct unwind_row));
    binary->unwind_count = binary->unwind_rows ? header.count : 0;
}

static int read_headers(struct binary *binary, struct error *error)
{
    GElf_Ehdr header;
    uint64_t unwind = 0;

    if (!binary->elf || !gelf_getehdr(binary->elf, &header))
        return fail(error, ENOEXEC, "%s is not an ELF file", binary->path);
    if (header.e_machine != code_elf_machine || gelf_getclass(binary->elf) != ELFCLASS64)
        return fail(error, ENOTSUP,
                    "%s is built for another CPU architecture; jitstat reads %s only", binary->path,
                    code_architecture);
    if (header.e_phnum > SEGMENTS_MAX || header.e_shnum > SECTIONS_MAX ||
        (header.e_shoff && !header.e_shnum))
        return fail(error, EBADMSG, "%s has over %d segments or %d sections", binary->path,
                    SEGMENTS_MAX, SECTIONS_MAX);

    /* The kernel would put a file-wide probe's breakpoints into libelf's private mapping too. */
    binary->image = elf_rawfile(binary->elf, &binary->size);
    if (!binary->image || mmap(binary->image, binary->size, PROT_READ, MAP_SHARED | MAP_FIXED,
                               binary->fd, 0) == MAP_FAILED)
        return fail(error, ENOEXEC, "%s cannot be mapped: %s", binary->path, strerror(errno));
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;

        if (!gelf_getphdr(binary->elf, i, &segment) ||
            (segment.p_type == PT_LOAD && (segment.p_offset > binary->size ||
                                           segment.p_filesz > binary->size - segment.p_offset)))
            return fail(error, EBADMSG, "%s is cut short", binary->path);
        if (segment.p_type == PT_LOAD)
            *vector_push(&binary->segments) = segment;
        if (segment.p_type == PT_GNU_EH_FRAME)
            unwind = segment.p_vaddr;
    }
    if (unwind)
        find_unwind_table(binary, unwind);
    return 0;
}

int binary_open(int fd, const char *path, struct binary **binary, struct error *error)
{
    struct sigaction patch = {.sa_sigaction = patch_truncated_page, .sa_flags = SA_SIGINFO};
    struct binary *opened = alloc_new(struct binary);
    off_t size = lseek(fd, 0, SEEK_END);

    sigaction(SIGBUS, &patch, nullptr);
    elf_version(EV_CURRENT);
    opened->fd = fd;
    opened->path = must(strdup(path));

    int status = 0;

    if (size > BINARY_SIZE_MAX) {
        status = fail(error, EBADMSG, "%s is larger than %lld GiB", path, BINARY_SIZE_MAX >> 30);
    } else {
        opened->elf = elf_begin(fd, ELF_C_READ_MMAP, nullptr);
        status = read_headers(opened, error);
    }
    if (status < 0)
        binary_close(opened);
    else
        *binary = opened;
    return status;
}

void binary_close(struct binary *binary)
{
    if (!binary)
        return;
    elf_end(binary->elf);
    close(binary->fd);
    vector_free(&binary->segments);
    free(binary->path);
    free(binary);
}

int binary_fd(const struct binary *binary)
{
    return binary->fd;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

struct Elf *binary_elf(const struct binary *binary)
{
    return binary->elf;
}

void binary_rest(const struct binary *binary)
{
    madvise(binary->image, binary->size, MADV_DONTNEED);
}

static const GElf_Phdr *segment_of(const struct binary *binary, uint64_t address)
{
    vector_each(segment, &binary->segments) {
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return nullptr;
}

const void *binary_tail(const struct binary *binary, uint64_t address, size_t *size)
{
    const GElf_Phdr *segment = segment_of(binary, address);

    *size = segment ? segment->p_filesz - (address - segment->p_vaddr) : 0;
    return segment ? binary->image + segment->p_offset + (address - segment->p_vaddr) : nullptr;
}

const void *binary_bytes(const struct binary *binary, uint64_t address, size_t size)
{
    size_t available;
    const void *bytes = binary_tail(binary, address, &available);

    return size <= available ? bytes : nullptr;
}

const char *binary_string(const struct binary *binary, uint64_t address)
{
    size_t size;
    const char *text = binary_tail(binary, address, &size);

    return text && memchr(text, 0, size < STRING_MAX ? size : STRING_MAX) ? text : nullptr;
}

bool binary_file_offset(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    const char *bytes = binary_bytes(binary, address, 1);

    if (bytes)
        *offset = bytes - binary->image;
    return bytes;
}

uint64_t binary_code_shift(const struct binary *binary)
{
    vector_each(segment, &binary->segments) {
        if (segment->p_flags & PF_X)
            return segment->p_offset - segment->p_vaddr;
    }
    return 0;
}

struct Elf_Scn *binary_find_section(const struct binary *binary, const char *name)
{
    size_t names;

    if (elf_getshdrstrndx(binary->elf, &names) < 0)
        return nullptr;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        const char *its_name = gelf_getshdr(section, &header)
                                   ? elf_strptr(binary->elf, names, header.sh_name)
                                   : nullptr;

        if (its_name && strcmp(its_name, name) == 0)
            return section;
    }
    return nullptr;
}

bool binary_section(const struct binary *binary, const char *name, struct address_range *range)
{
    GElf_Shdr header;

    if (!gelf_getshdr(binary_find_section(binary, name), &header))
        return false;
    *range = (struct address_range){header.sh_addr, header.sh_addr + header.sh_size};
    return range->end >= range->start;
}

bool binary_function(const struct binary *binary, uint64_t address, struct address_range *range)
{
    size_t low = 0;
    size_t high = binary->unwind_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (binary->unwind_address + binary->unwind_rows[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;

    const struct unwind_row *row = &binary->unwind_rows[low - 1];
    uint64_t at = binary->unwind_address + row->description;
    const struct frame_description *frame = binary_bytes(binary, at, sizeof(*frame));

    /* Its start agreeing with the table's shows that it is encoded as assumed. */
    range->start = binary->unwind_address + row->start;
    if (!frame || at + offsetof(struct frame_description, start) + frame->start != range->start)
        return false;
    range->end = range->start + frame->size;
    return address < range->end;
}
