#include "watch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"

/* As a shell has them. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL 128

static char *find_program(const char *name)
{
    auto_free char *folders = must(strdup(getenv("PATH") ?: "/bin:/usr/bin"));

    if (strchr(name, '/'))
        return must(strdup(name));
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        char *path = alloc_format("%s/%s", *folder ? folder : ".", name);

        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return nullptr;
}

/* Under sudo, whoever ran that. False if it failed. */
static bool become_invoker(void)
{
    const char *user_text = getenv("SUDO_UID");
    const char *group_text = getenv("SUDO_GID");

    if (geteuid() != 0 || !user_text || !group_text)
        return true;

    uid_t user = strtoul(user_text, nullptr, 10);
    gid_t group = strtoul(group_text, nullptr, 10);
    const struct passwd *entry = getpwuid(user);

    if (entry) {
        setenv("HOME", entry->pw_dir, true);
        setenv("USER", entry->pw_name, true);
        setenv("LOGNAME", entry->pw_name, true);
    }
    return (entry ? initgroups(entry->pw_name, group) : setgroups(0, nullptr)) == 0 &&
           setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0;
}

[[noreturn]] static void run_child(int go, char **command)
{
    char byte;

    if (read(go, &byte, 1) != 1)
        _exit(1);
    cap_reset_ambient();
    if (!become_invoker()) {
        say("cannot run %s as the user who ran sudo: %s", command[0], strerror(errno));
        _exit(STATUS_CANNOT_RUN);
    }
    execvp(command[0], command);

    int cause = errno;

    say("cannot run %s: %s", command[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

int launch_prepare(struct launch *launch, char **command, struct error *error)
{
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0 || (pid = fork()) < 0)
        return fail(error, errno, "cannot start %s: %s", command[0], strerror(errno));
    close(ends[pid ? 0 : 1]);
    if (!pid)
        run_child(ends[0], command);
    *launch = (struct launch){.pid = pid, .path = find_program(command[0]), .go = ends[1]};
    /* Left ignored by jitstat's own parent, it would lose the command's status. */
    signal(SIGCHLD, SIG_DFL);
    return 0;
}

void launch_release(struct launch *launch)
{
    launch->released = write(launch->go, "", 1) == 1;
}

bool launch_reap(struct launch *launch)
{
    int status;

    if (launch->pid && !launch->ended && waitpid(launch->pid, &status, WNOHANG) > 0) {
        launch->ended = true;
        launch->status =
            WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return launch->ended;
}

bool launch_failed(const struct launch *launch)
{
    return launch->status == STATUS_CANNOT_RUN || launch->status == STATUS_NOT_FOUND;
}

void launch_free(struct launch *launch)
{
    if (launch->pid)
        close(launch->go);
    free(launch->path);
}
