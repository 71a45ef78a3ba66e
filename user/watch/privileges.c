#include "watch/privileges.h"

#include <errno.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "base/alloc.h"

struct need {
    cap_value_t capability;
    cap_value_t greater; /* which does as well */
    const char *name;
};

static const struct need to_load[] = {
    {CAP_BPF, CAP_SYS_ADMIN, "CAP_BPF"},
    {CAP_PERFMON, CAP_SYS_ADMIN, "CAP_PERFMON"},
};

static const struct need to_read[] = {
    {CAP_SYS_PTRACE, CAP_SYS_PTRACE, "CAP_SYS_PTRACE"},
    {CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE, "CAP_DAC_READ_SEARCH"},
    {CAP_CHECKPOINT_RESTORE, CAP_SYS_ADMIN, "CAP_CHECKPOINT_RESTORE"},
};

static bool has(cap_value_t capability)
{
    cap_t held = must(cap_get_proc());
    cap_flag_value_t value = CAP_CLEAR;

    cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
    cap_free(held);
    return value == CAP_SET;
}

/* Appends the names of those that are not met, and returns the text's new length. */
static int name_missing(const struct need *needs, size_t count, char *text, int used)
{
    for (const struct need *need = needs; need < needs + count; need++) {
        if (!has(need->capability) && !has(need->greater))
            used += sprintf(text + used, "%s%s", used ? ", " : "", need->name);
    }
    return used;
}

int privileges_check(struct error *error)
{
    char names[128];
    int used = name_missing(to_load, ARRAY_SIZE(to_load), names, 0);

    if (!used)
        return 0;
    name_missing(to_read, ARRAY_SIZE(to_read), names, used);
    return fail(error, EPERM, "missing %s; run jitstat as root, with sudo", names);
}

int privileges_explain(pid_t pid, struct error *error)
{
    char names[128];

    if (name_missing(to_read, ARRAY_SIZE(to_read), names, 0))
        return fail(error, EPERM,
                    "cannot read process %d without %s; run jitstat as root, with sudo", pid,
                    names);
    return fail(error, EPERM,
                "cannot read process %d: permission denied; a security module must allow it", pid);
}

static void keep(cap_t kept, cap_value_t capability)
{
    if (has(capability)) {
        cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
        cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
    }
}

static void keep_needs(cap_t kept, const struct need *needs, size_t count)
{
    for (const struct need *need = needs; need < needs + count; need++)
        keep(kept, has(need->capability) ? need->capability : need->greater);
}

void privileges_drop(bool perf_links, bool command)
{
    cap_t kept = must(cap_init());

    keep_needs(kept, to_load, ARRAY_SIZE(to_load));
    keep_needs(kept, to_read, ARRAY_SIZE(to_read));
    if (perf_links)
        keep(kept, CAP_SYS_ADMIN);
    if (command)
        keep(kept, CAP_KILL);
    /* Root would otherwise get them all back through exec. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    cap_set_proc(kept);
    cap_free(kept);
}
