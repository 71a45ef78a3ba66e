#include "watch/search.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Where a cgroup may be, when it is named as in /proc/PID/cgroup. */
static const char *const cgroup_roots[] = {"/sys/fs/cgroup/", "/sys/fs/cgroup/unified/",
                                           "/sys/fs/cgroup/systemd/", ""};

/* The folder's path from the top of its mount, for free(); nullptr if it is no cgroup. */
static char *cgroup_path(const char *folder)
{
    auto_free char *real = realpath(folder, nullptr);
    struct statfs system;
    struct stat own;
    struct stat above;

    if (!real || statfs(real, &system) < 0 || stat(real, &own) < 0 || !S_ISDIR(own.st_mode) ||
        (system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC))
        return nullptr;
    for (char *slash = real; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';

        bool is_top = stat(real, &above) == 0 && above.st_dev == own.st_dev;

        *slash = '/';
        if (is_top)
            return must(strdup(slash));
    }
    return must(strdup(""));
}

static int init_cgroup(struct search *search, const char *name, struct error *error)
{
    for (size_t i = 0; i < ARRAY_SIZE(cgroup_roots) && !search->cgroup; i++) {
        auto_free char *folder = alloc_format("%s%s", cgroup_roots[i], name);

        search->cgroup = cgroup_path(folder);
    }
    return search->cgroup ? 0
                          : fail(error, ENOENT,
                                 "there is no cgroup %s; give a folder under /sys/fs/cgroup", name);
}

static int init_name(struct search *search, const char *pattern, struct error *error)
{
    int status = regcomp(&search->pattern, pattern, REG_EXTENDED | REG_NOSUB);
    struct proc_stat stat = {.parent = getppid()};
    char cause[128];

    if (status) {
        regerror(status, &search->pattern, cause, sizeof(cause));
        return fail(error, EINVAL, "--name %s: %s; give an extended regular expression", pattern,
                    cause);
    }
    search->has_pattern = true;
    while (stat.parent) {
        *vector_push(&search->ancestors) = stat.parent;
        if (proc_stat(stat.parent, &stat) < 0)
            break;
    }
    return 0;
}

int search_init(struct search *search, const struct selection *selection, struct error *error)
{
    *search = (struct search){.selection = selection};
    if (selection->cgroup)
        return init_cgroup(search, selection->cgroup, error);
    return selection->name ? init_name(search, selection->name, error) : 0;
}

void search_free(struct search *search)
{
    if (search->has_pattern)
        regfree(&search->pattern);
    vector_free(&search->ancestors);
    free(search->cgroup);
}

static bool is_in_cgroup(const struct search *search, pid_t pid)
{
    auto_free char *text = proc_read(pid, "cgroup", nullptr);
    size_t length = strlen(search->cgroup);

    /* hierarchy:controllers:path */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        strsep(&line, ":");
        if (line && strncmp(line, search->cgroup, length) == 0 &&
            (line[length] == '/' || !line[length]))
            return true;
    }
    return false;
}

/* Matches a file of /proc as one line, with spaces between its words. */
static bool file_matches(const struct search *search, pid_t pid, const char *name)
{
    size_t size = 0;
    auto_free char *text = proc_read(pid, name, &size);

    while (text && size && (!text[size - 1] || text[size - 1] == '\n' || text[size - 1] == ' '))
        text[--size] = '\0';
    for (size_t i = 0; text && i < size; i++)
        text[i] = (char)(text[i] ?: ' ');
    return text && regexec(&search->pattern, text, 0, nullptr, 0) == 0;
}

bool search_matches(void *context, pid_t pid)
{
    const struct search *search = context;

    if (search->cgroup)
        return is_in_cgroup(search, pid);
    vector_each(ancestor, &search->ancestors) {
        if (*ancestor == pid)
            return false;
    }
    return search->selection->all || file_matches(search, pid, "comm") ||
           file_matches(search, pid, "cmdline");
}

struct process *search_run(struct search *search, struct family *family)
{
    struct process *first = nullptr;
    pid_list pids = {};
    struct life life;

    proc_list(&pids);
    vector_each(pid, &pids) {
        if (engine_find(family->scene->engine, *pid, &life) || !search_matches(search, *pid))
            continue;

        struct process *added = family_add(family, *pid);

        first = first ?: added;
    }
    vector_free(&pids);
    if (!search->selection->all)
        family_add_descendants(family, first);
    return first;
}
