#include "target/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/clock.h"

#define TASK_EXITING 0x4
#define TASK_KERNEL_THREAD 0x200000

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    FIELD_STATE = 3,
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_START = 22,
    FIELD_SIZE = 23,
};

static int proc = -1;

int proc_init(struct error *error)
{
    char self[16] = "";

    if (readlink("/proc/self", self, sizeof(self) - 1) < 0)
        return fail(error, ENOENT, "jitstat cannot see itself in /proc; mount a procfs there");
    if (strtol(self, nullptr, 10) == getpid()) {
        proc = open("/proc", O_PATH | O_CLOEXEC);
        return 0;
    }

    /* A mount that is attached nowhere, so that nothing else sees it. */
    auto_close int context = fsopen("proc", FSOPEN_CLOEXEC);

    if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0 ||
        (proc = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)) < 0)
        return fail(error, errno,
                    "/proc belongs to another PID namespace; mount this one's own there");
    return 0;
}

int proc_open(pid_t pid, const char *name, int flags)
{
    char path[96];

    snprintf(path, sizeof(path), "%d/%s", pid, name);

    int fd = openat(proc, path, flags | O_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
    int fd = proc_open(pid, name, O_RDONLY);
    size_t capacity = 4096;
    size_t used = 0;
    ssize_t got;

    if (fd < 0)
        return nullptr;

    char *text = must(malloc(capacity + 1));

    while ((got = read(fd, text + used, capacity - used)) > 0) {
        used += got;
        if (used == capacity && capacity < PROC_FILE_MAX)
            text = must(realloc(text, (capacity *= 2) + 1));
    }

    int cause = errno;

    close(fd);
    if (got < 0) {
        free(text);
        errno = cause;
        return nullptr;
    }
    text[used] = '\0';
    if (size)
        *size = used;
    return text;
}

bool proc_parse_stat(char *text, struct proc_stat *stat)
{
    /* The name before it is the target's to choose, and may hold anything. */
    char *rest = strrchr(text, ')');
    uint64_t fields[FIELD_SIZE + 1];

    if (!rest || !rest[1])
        return false;
    rest += strlen(") ");
    for (int field = FIELD_STATE; field <= FIELD_SIZE; field++) {
        const char *word = strsep(&rest, " ");

        if (!word)
            return false;
        fields[field] = strtoull(word, nullptr, 10);
    }
    *stat = (struct proc_stat){
        .parent = (pid_t)fields[FIELD_PARENT],
        .created = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
                   fields[FIELD_START] * (SECOND / sysconf(_SC_CLK_TCK)),
        .size = fields[FIELD_SIZE],
        .exiting = fields[FIELD_FLAGS] & TASK_EXITING,
        .kernel_thread = fields[FIELD_FLAGS] & TASK_KERNEL_THREAD,
    };
    return true;
}

int proc_stat(pid_t pid, struct proc_stat *stat)
{
    auto_free char *text = proc_read(pid, "stat", nullptr);

    return text && proc_parse_stat(text, stat) ? 0 : -ESRCH;
}

pid_t proc_thread_group(pid_t tid)
{
    static const char heading[] = "\nTgid:";
    auto_free char *text = proc_read(tid, "status", nullptr);
    const char *line = text ? strstr(text, heading) : nullptr;

    return line ? (pid_t)strtol(line + strlen(heading), nullptr, 10) : -ESRCH;
}

clockid_t proc_cpu_clock(pid_t pid)
{
    clockid_t clock;

    return clock_getcpuclockid(pid, &clock) ? CLOCK_MONOTONIC : clock;
}

/* Appends the numbers among a folder's names. Takes over `fd`. */
static void list_numbers(int fd, pid_list *numbers)
{
    DIR *folder = fd < 0 ? nullptr : must(fdopendir(fd));

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t number = (pid_t)strtol(entry->d_name, nullptr, 10);

        if (number > 0)
            *vector_push(numbers) = number;
    }
    if (folder)
        closedir(folder);
}

void proc_list(pid_list *pids)
{
    list_numbers(openat(proc, ".", O_RDONLY | O_CLOEXEC), pids);
}

void proc_children(pid_t pid, pid_list *pids)
{
    pid_list threads = {};

    list_numbers(proc_open(pid, "task", O_RDONLY), &threads);
    vector_each(tid, &threads) {
        auto_free char *name = alloc_format("task/%d/children", *tid);
        auto_free char *text = proc_read(pid, name, nullptr);
        pid_t child;

        for (char *rest = text; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            *vector_push(pids) = child;
    }
    vector_free(&threads);
}

void proc_parse_maps(char *text, mapping_list *mappings)
{
    /* start-end permissions offset device inode path */
    for (char *line; (line = strsep(&text, "\n"));) {
        char *range = strsep(&line, " ");
        const char *permissions = strsep(&line, " ");
        const char *offset = strsep(&line, " ");
        const char *path = line ? strchr(line, '/') : nullptr;

        /* Uprobes go only into private mappings that cannot be written. */
        if (!path || strcmp(permissions, "r-xp") != 0)
            continue;

        struct mapping mapping = {strtoull(range, &range, 16), 0, strtoull(offset, nullptr, 16),
                                  path};

        mapping.end = *range == '-' ? strtoull(range + 1, nullptr, 16) : 0;
        *vector_push(mappings) = mapping;
    }
}
