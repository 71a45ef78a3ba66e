#include "target/identity.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "target/proc.h"

#define VARIABLES_MAX 4096
#define CONTAINER_ID_LENGTH 64
#define POD_ID_LENGTH 36
#define HEX "0123456789abcdef"

#define set_text(field, text) \
    (snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text), text_clean(field))

/* In order of preference. */
static const char *const service_variables[] = {"OTEL_SERVICE_NAME=", "DD_SERVICE="};

struct service_search {
    struct subject *subject;
    size_t rank; /* of the best variable seen */
};

static void consider(struct service_search *search, const char *variable)
{
    for (size_t i = 0; i < search->rank; i++) {
        size_t length = strlen(service_variables[i]);

        if (strncmp(variable, service_variables[i], length) == 0 && variable[length]) {
            set_text(search->subject->service, variable + length);
            search->rank = i;
        }
    }
}

static void read_service(struct subject *subject, struct memory *memory, uint64_t environ)
{
    struct service_search search = {subject, ARRAY_SIZE(service_variables)};
    size_t size = 0;
    auto_free char *first = proc_read(subject->pid, "environ", &size);
    char variable[sizeof(subject->service) + 32];
    uint64_t list;
    uint64_t entry;

    for (size_t at = 0; first && at < size; at += strlen(first + at) + 1)
        consider(&search, first + at);
    /* A server that sets its title, as Puma does, has written over the one it started with. */
    if (*subject->service || !environ || !memory_u64(memory, environ, &list))
        return;
    for (size_t i = 0;
         i < VARIABLES_MAX && memory_u64(memory, list + i * sizeof(entry), &entry) && entry; i++) {
        if (memory_string(memory, entry, variable, sizeof(variable)))
            consider(&search, variable);
    }
}

/* The name that was passed to exec. Unlike comm, programs leave it alone. */
static void read_program(struct subject *subject, struct memory *memory)
{
    size_t size = 0;
    auto_free Elf64_auxv_t *facts = (void *)proc_read(subject->pid, "auxv", &size);
    char path[PATH_MAX];

    for (size_t i = 0; facts && i < size / sizeof(*facts); i++) {
        if (facts[i].a_type == AT_EXECFN &&
            memory_string(memory, facts[i].a_un.a_val, path, sizeof(path)))
            set_text(subject->program, basename(path));
    }
}

void identity_parse_cgroup(const char *text, struct subject *subject)
{
    /* The innermost of each, since containers nest. */
    for (const char *at = text; *at;) {
        size_t length = strspn(at, HEX);

        if (length == CONTAINER_ID_LENGTH)
            snprintf(subject->container, sizeof(subject->container), "%.*s", (int)length, at);
        at += length ?: 1;
    }
    for (const char *at = text; (at = strstr(at, "pod"));) {
        at += strlen("pod");

        size_t length = strspn(at, HEX "-_");

        /* A static pod's id has no hyphens, and systemd spells the others' as underscores. */
        if (length != POD_ID_LENGTH && length != POD_ID_LENGTH - 4)
            continue;
        for (size_t i = 0; i < length; i++)
            subject->pod[i] = (char)(at[i] == '_' ? '-' : at[i]);
        subject->pod[length] = '\0';
    }
}

void identity_read(struct subject *subject, struct memory *memory, uint64_t environ,
                   const char *service)
{
    auto_free char *cgroup = proc_read(subject->pid, "cgroup", nullptr);

    if (cgroup)
        identity_parse_cgroup(cgroup, subject);
    read_program(subject, memory);
    if (!*subject->program)
        set_text(subject->program, subject->runtime);
    if (service)
        set_text(subject->service, service);
    else
        read_service(subject, memory, environ);
    if (!*subject->service)
        set_text(subject->service, subject->program);
}
