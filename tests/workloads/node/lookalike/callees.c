/* Apart from their callers, so that they are not inlined. */
#include "lookalike.h"

uint64_t size_of_objects(const uint64_t *heap)
{
    return *heap;
}

int64_t microseconds(const int64_t *time)
{
    return *time;
}

struct deopt_info deopt_info(int code)
{
    return (struct deopt_info){code * 3ULL, code + 1, code % 3, code * 5ULL};
}

const char *reason_name(uint8_t reason)
{
    static const char *const names[] = {"overflow", "wrong map", "not a Smi"};

    return names[reason];
}

void node_version(const uint32_t **version)
{
    static const uint32_t numbers[] = {99, 1, 2};

    *version = numbers;
}

void new_compiler(void) INTERNAL("8baseline16BaselineCompilerC1Ev");
void new_compiler(void)
{
}

int free_assembler(void) INTERNAL("13AssemblerBaseD2Ev");
int free_assembler(void)
{
    return 1;
}
