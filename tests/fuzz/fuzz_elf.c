/* The input is an ELF file: its headers, symbols, relocations, unwind table and USDT notes. */
#include <libelf.h>
#include <sanitizer/asan_interface.h>
#include <unistd.h>

#include "fuzz.h"
#include "runtime/runtime.h"

/* Each of these costs a decoding, and a file can list thousands. */
#define VISITS_MAX 16

struct visit {
    struct plan *plan;
    int count;
};

static void visit_symbol(const struct symbol *symbol, void *context)
{
    struct visit *visit = context;

    fuzz_touch(symbol->name);
    fuzz_touch(binary_string(visit->plan->binary, symbol->address));
    if (symbol->is_function && visit->count++ < VISITS_MAX)
        plan_probe(visit->plan, symbol->address, &(struct site){.value = operand_argument(0)});
}

static void visit_pointer(uint64_t slot, uint64_t target, void *binary)
{
    uint64_t offset;

    binary_file_offset(binary, slot, &offset);
    fuzz_touch(binary_string(binary, target));
}

static void plan_notes(struct plan *plan)
{
    const struct site site = {
        .value = operand_usdt(0),
        .label = {operand_load(operand_usdt(1), 8, 4), operand_bits(operand_usdt(2), 3, 31)},
    };

    for (size_t i = 0; i < plan->usdt.count && i < VISITS_MAX; i++) {
        const struct usdt_site *usdt = &plan->usdt.items[i];

        if (!plan_probe_usdt(plan, usdt->provider, usdt->name, &site))
            plan_probe_usdt(plan, usdt->provider, usdt->name, &(struct site){});
    }
}

static void study(struct binary *binary)
{
    static const char *const names[] = {"main", "f*", "_start"};
    struct symbol found[ARRAY_SIZE(names)];
    address_list addresses = {};
    struct plan plan;

    plan_init(&plan, binary);
    runtime_of(binary);
    binary_code_shift(binary);
    binary_may_call(binary, "exec");
    binary_find_symbols(binary, names, ARRAY_SIZE(names), found);
    binary_each_symbol(binary, visit_symbol, &(struct visit){&plan, 0});
    binary_each_pointer(binary, visit_pointer, binary);
    code_find_references(binary, found[1].address, &addresses);
    code_find_field_writes(binary, INSN_ADD, 8, 1, &addresses);
    plan_notes(&plan);
    fuzz_check_plan(&plan);
    vector_free(&addresses);
    plan_free(&plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_close int fd = fuzz_file(data, size);
    struct binary *binary = fuzz_open(fd);

    if (!binary)
        return 0;

    /* The rest of the mapping's last page is readable, so a read past the end would go unseen. */
    const char *end = elf_rawfile(binary_elf(binary), nullptr) + size;
    size_t slack = -size % getpagesize();

    ASAN_POISON_MEMORY_REGION(end, slack);
    study(binary);
    ASAN_UNPOISON_MEMORY_REGION(end, slack);
    binary_close(binary);
    return 0;
}
