/* The input is the start of a function. A probe is planned, and slid, at each of its bytes. */
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

#define CODE_SIZE 256
#define RETURN 0xc3

static int file;
static struct binary *binary;
static struct symbol blank;
static uint64_t blank_offset;

int LLVMFuzzerInitialize(int *, char ***)
{
    file = fuzz_copy(SEED_LIBRARY);
    binary = fuzz_open(file);
    binary_find_symbols(binary, (const char *[]){"blank"}, 1, &blank);

    bool found = binary_file_offset(binary, blank.address, &blank_offset);

    assert(found && blank.size == CODE_SIZE);
    return 0;
}

/* A probe may move only forwards, within straight code that nothing jumps into. */
static void check_slide(const struct function *function, uint64_t wanted, uint64_t placed)
{
    assert(placed >= wanted);
    assert(placed == wanted || function_insn(function, placed)->emulated);
    vector_each(insn, &function->insns) {
        uint64_t target = insn->dst.value;

        assert(insn->address < wanted || insn->address >= placed || insn->kind < INSN_CALL);
        assert(!insn_is_direct(insn) || target <= wanted || target > placed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct site site = {
        .value = operand_argument(1),
        .label = {operand_load(operand_argument(0), 8, 8), operand_register(register_stack)},
    };
    uint8_t code[CODE_SIZE];
    address_list found = {};
    struct function function;
    struct plan plan;

    size = size < CODE_SIZE ? size : CODE_SIZE;
    memset(code, RETURN, sizeof(code));
    memcpy(code, data, size);

    ssize_t written = pwrite(file, code, sizeof(code), (off_t)blank_offset);

    assert(written == sizeof(code));
    plan_init(&plan, binary);
    function_decode(binary, blank.address, &function);
    for (uint64_t address = blank.address; address < blank.address + size; address++) {
        if (!plan_probe(&plan, address, &site))
            continue;
        assert(function_insn(&function, address));
        check_slide(&function, address, plan.sites.items[plan.sites.count - 1].address);
    }
    fuzz_check_plan(&plan);
    code_find_references(binary, blank.address, &found);
    code_find_field_writes(binary, INSN_ADD, 8, 1, &found);
    vector_free(&found);
    function_free(&function);
    plan_free(&plan);
    return 0;
}
