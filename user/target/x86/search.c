/*
 * Searches of all the code in a binary. Decoding it all would take a hundred times too long, so
 * the operand's value, as x86 encodes it, picks out candidates, and only their functions are
 * decoded.
 */
#include <stddef.h>
#include <string.h>

#include "target/code.h"

/* Code read between two calls of binary_rest(). */
#define STRIDE (1 << 20)
/* The most instructions that one search decodes, whatever the file holds. */
#define DECODED_MAX 2000000
/* The most bytes of an immediate that follow a displacement. */
#define IMMEDIATE_MAX 4
/* The most bytes of prefixes, opcode and addressing that come before one. */
#define OPCODE_MAX 8

struct search {
    /* The first place before `end` that may hold the operand. It may read 8 bytes past it. */
    const uint8_t *(*next_candidate)(const struct search *search, const uint8_t *at,
                                     const uint8_t *end, uint64_t address);
    bool (*matches)(const struct search *search, const struct insn *insn);
    enum insn_kind kind;
    int64_t value;
    int32_t immediate;
};

/* Whether any way to decode the bytes around a candidate matches, which few do. */
static bool may_match(const struct binary *binary, const struct search *search, uint64_t candidate)
{
    struct insn insn;

    for (int before = 1; before <= OPCODE_MAX; before++) {
        if (insn_decode(binary, candidate - before, &insn) && search->matches(search, &insn))
            return true;
    }
    return false;
}

/* Returns the address from which to go on. */
static uint64_t search_function(const struct binary *binary, const struct search *search,
                                uint64_t candidate, size_t *decoded, address_list *found)
{
    struct function function;

    if (!may_match(binary, search, candidate)) {
        *decoded += OPCODE_MAX;
        return candidate + 1;
    }
    if (!function_decode(binary, candidate, &function)) {
        struct address_range range;

        if (!binary_function(binary, candidate, &range))
            return candidate + 1;
        *decoded += (range.end - range.start) / 4;
        return range.end;
    }
    vector_each(insn, &function.insns) {
        if (search->matches(search, insn))
            *vector_push(found) = insn->address;
    }
    *decoded += function.insns.count;
    function_free(&function);
    return function.range.end;
}

static void search_code(const struct binary *binary, const struct search *search,
                        address_list *found)
{
    struct address_range text;
    size_t decoded = 0;

    if (!binary_section(binary, ".text", &text))
        return;

    /* A candidate may be read a little past the section's end. */
    size_t available;
    const uint8_t *code = binary_tail(binary, text.start, &available);
    size_t size = text.end - text.start;

    if (available < sizeof(uint64_t))
        return;
    if (size > available - sizeof(uint64_t))
        size = available - sizeof(uint64_t);
    for (size_t at = 0; at < size && decoded < DECODED_MAX;) {
        size_t end = at + STRIDE < size ? at + STRIDE : size;

        while (at < end && decoded < DECODED_MAX) {
            const uint8_t *candidate =
                search->next_candidate(search, code + at, code + end, text.start + at);

            at = candidate ? search_function(binary, search, text.start + (candidate - code),
                                             &decoded, found) -
                                 text.start
                           : end;
        }
        binary_rest(binary);
    }
}

/* The immediate's low byte follows the displacement, which takes none, one or four bytes. */
static const uint8_t *next_field_write(const struct search *search, const uint8_t *at,
                                       const uint8_t *end, uint64_t)
{
    int32_t offset = (int32_t)search->value;
    size_t length = offset == 0 ? 0 : offset == (int8_t)offset ? 1 : sizeof(offset);
    uint8_t tail[sizeof(offset) + 1];

    memcpy(tail, &offset, sizeof(offset));
    tail[length] = (uint8_t)search->immediate;

    /* Far quicker than memmem() for so short a needle. */
    for (; at < end; at++) {
        const uint8_t *last = memchr(at + length, tail[length], end - at);

        if (!last)
            break;
        at = last - length;
        if (memcmp(at, tail, length) == 0)
            return at;
    }
    return nullptr;
}

static bool is_field_write(const struct search *search, const struct insn *insn)
{
    if (insn->kind != search->kind || insn->dst.type != ARGUMENT_MEMORY ||
        insn->src.type != ARGUMENT_IMMEDIATE)
        return false;

    uint64_t width = insn->dst.size < 8 ? (1ULL << insn->dst.size * 8) - 1 : ~0ULL;

    return insn->dst.reg != REGISTER_NONE && insn->dst.index == REGISTER_NONE &&
           insn->dst.value == search->value && !((insn->src.value ^ search->immediate) & width);
}

void code_find_field_writes(const struct binary *binary, enum insn_kind kind, int32_t offset,
                            int32_t immediate, address_list *found)
{
    search_code(binary, &(struct search){next_field_write, is_field_write, kind, offset, immediate},
                found);
}

/* A displacement counts from the instruction's end, which an immediate may put further on. */
static bool may_reach(const uint8_t *at, uint32_t distance)
{
    uint32_t displacement;

    memcpy(&displacement, at, sizeof(displacement));
    return distance - displacement <= IMMEDIATE_MAX;
}

/* A displacement's third byte changes only every 64 kB, so memchr() can look for it. */
static const uint8_t *next_reference(const struct search *search, const uint8_t *at,
                                     const uint8_t *end, uint64_t address)
{
    const uint8_t *first = at;
    uint32_t origin = search->value - (address + sizeof(int32_t));

    while (at < end) {
        uint32_t distance = origin - (uint32_t)(at - first);
        ptrdiff_t run = (uint16_t)distance - IMMEDIATE_MAX;

        if (run > 0) {
            run = run < end - at ? run : end - at;

            const uint8_t *third = memchr(at + 2, (uint8_t)(distance >> 16), run);

            at = third ? third - 2 : at + run;
        }
        if (at < end && may_reach(at, origin - (uint32_t)(at - first)))
            return at;
        at++;
    }
    return nullptr;
}

static bool names_address(const struct insn_argument *argument, int64_t address)
{
    return argument->type == ARGUMENT_MEMORY && argument->reg == REGISTER_NONE &&
           argument->value == address;
}

static bool is_reference(const struct search *search, const struct insn *insn)
{
    return (insn_is_direct(insn) && insn->dst.value == search->value) ||
           names_address(&insn->dst, search->value) || names_address(&insn->src, search->value);
}

void code_find_references(const struct binary *binary, uint64_t address, address_list *found)
{
    search_code(binary, &(struct search){next_reference, is_reference, .value = (int64_t)address},
                found);
}
