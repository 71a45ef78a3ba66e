#include "watch/start.h"

#include <errno.h>
#include <fcntl.h>

#include "target/mapped.h"
#include "watch/requests.h"

#define KNOWN "no known runtime (Ruby, JVM, CPython or Node)"
#define REMEDY "check the PID, or count a probe with --usdt"

/* How the names of the functions begin with which a program starts or loads another. */
static const char *const launching_calls[] = {"exec",   "fork",  "vfork", "posix_spawn",
                                              "system", "popen", "dlopen"};

static int no_such_process(pid_t pid, struct error *error)
{
    return fail(error, ESRCH, "there is no process %d; check the PID with ps", pid);
}

int start_check_pids(const struct selection *selection, struct error *error)
{
    vector_each(pid, &selection->pids) {
        pid_t group = proc_thread_group(*pid);

        if (group < 0)
            return no_such_process(*pid, error);
        if (group != *pid)
            return fail(error, ESRCH, "%d is a thread of process %d; give that PID instead", *pid,
                        group);
    }
    return 0;
}

/* 1 if the process's program could yet start a runtime, 0 if not, or why it cannot be probed. */
static int may_launch(pid_t pid, struct error *error)
{
    auto_close int place = proc_open(pid, "exe", O_PATH);
    auto_free char *name = alloc_format("the program of process %d", pid);
    struct binary *binary;
    int status = mapped_open(place, name, &binary, error);

    if (status < 0)
        return status == -ENOTSUP ? status : 0;
    for (size_t i = 0; i < ARRAY_SIZE(launching_calls); i++)
        status |= binary_may_call(binary, launching_calls[i]);
    binary_close(binary);
    return status;
}

/* Each probe must be somewhere. The nearest names are taken from the likeliest process. */
static int check_requests(struct family *family, struct error *error)
{
    const struct process *likeliest = family->processes;

    family_each(process, family)
    {
        if (process->meter && !likeliest->meter)
            likeliest = process;
    }
    vector_each(request, &family->scene->options->usdt) {
        bool found = false;

        family_each(process, family)
        {
            vector_each(binding, &process->bindings)
                found |= requests_is_in(request, binding->image->binary);
        }
        if (!found)
            return requests_explain(request, likeliest->pid, error);
    }
    return 0;
}

static int check_runtimes(struct family *family, struct error *error)
{
    const struct options *options = family->scene->options;
    int hopeful = 0;

    family_each(process, family)
    {
        if (process->meter || attach_has_runtime(process))
            return 0;
    }
    family_each(process, family)
    {
        hopeful = hopeful > 0 ? hopeful : may_launch(process->pid, error) ?: hopeful;
    }
    if (hopeful < 0)
        return hopeful;
    if (!hopeful || options->command == COMMAND_DOCTOR)
        return start_explain_nothing(options, error);
    say("process %d runs " KNOWN " yet; waiting for it to start one", family->processes->pid);
    return 0;
}

int start_pids(struct family *family, struct error *error)
{
    const struct options *options = family->scene->options;
    int status = 0;

    vector_each(pid, &options->selection.pids) {
        struct proc_stat stat;

        if (family_add(family, *pid))
            continue;
        if (proc_stat(*pid, &stat) < 0 || stat.exiting)
            return no_such_process(*pid, error);
        return fail(error, ENOEXEC, "process %d runs " KNOWN "; " REMEDY, *pid);
    }
    family_add_descendants(family, family->processes);

    /* A descendant that cannot be watched is no reason to give up the rest. */
    struct process *descendant = family->processes;

    for (size_t i = 0; i < options->selection.pids.count; i++, descendant = descendant->hh.next)
        status = status ?: attach_look(descendant, error);
    if (status < 0)
        return status;
    start_found(descendant);
    for (struct process *chosen = family->processes; chosen != descendant; chosen = chosen->hh.next)
        status = status ?: attach_found(chosen, error);
    return status ?: check_requests(family, error) ?: check_runtimes(family, error);
}

void start_found(struct process *first)
{
    for (struct process *process = first; process; process = process->hh.next)
        attach_try(process, attach_look);
    for (struct process *process = first; process; process = process->hh.next)
        attach_try(process, attach_found);
}

int start_explain_nothing(const struct options *options, struct error *error)
{
    const struct selection *selection = &options->selection;

    if (selection->command)
        return fail(error, ENOEXEC, "%s ran " KNOWN "%s", selection->command[0],
                    options->usdt.count ? ", and had none of the probes" : "");
    return fail(error, ENOEXEC, "process %d runs " KNOWN "; " REMEDY, selection->pids.items[0]);
}
