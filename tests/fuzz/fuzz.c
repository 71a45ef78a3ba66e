#include "fuzz.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int fuzz_file(const void *data, size_t size)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    ssize_t written = write(fd, data, size);

    assert(written == (ssize_t)size);
    return fd;
}

int fuzz_copy(const char *path)
{
    auto_close int from = open(path, O_RDONLY | O_CLOEXEC);
    int fd = fuzz_file("", 0);

    assert(from >= 0);
    while (sendfile(fd, from, nullptr, 1 << 30) > 0)
        continue;
    return fd;
}

struct binary *fuzz_open(int fd)
{
    struct binary *binary;
    struct error error;

    return binary_open(dup(fd), "fuzz", &binary, &error) < 0 ? nullptr : binary;
}

void fuzz_touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;

    (void)length;
}

static void check_operand(const struct operand *operand)
{
    assert(operand->base != OPERAND_USDT);
    assert(operand->base != OPERAND_REGISTER || operand->reg <= register_stack);
    assert(operand->loads <= OPERAND_LOADS);
    assert(!operand->loads || (operand->size && operand->size <= sizeof(uint64_t)));
    assert(operand->shift < 64);
}

void fuzz_check_plan(const struct plan *plan)
{
    assert(plan->sites.count <= PLAN_SITES_MAX);
    assert(memchr(plan->version, '\0', sizeof(plan->version)));
    vector_each(planned, &plan->sites) {
        struct site site = planned->site;
        struct function function;
        bool decoded = function_decode(plan->binary, planned->address, &function);
        const struct insn *insn = function_insn(&function, planned->address);

        assert(decoded && insn && insn->kind != INSN_TRAP);
        assert(site.stepped == !insn->emulated);
        for (int i = 0; i < SITE_OPERANDS; i++)
            check_operand(site_operand(&site, i));
        function_free(&function);
    }
}
