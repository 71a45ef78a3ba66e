#include "target/mapped.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int visit_mapping(pid_t pid, const struct mapping *mapping, mapped_visitor visit,
                         void *context)
{
    char name[64];

    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);

    auto_close int place = proc_open(pid, name, O_PATH);

    if (place < 0)
        return place == -ENOENT || place == -ESRCH ? -EAGAIN : place;
    return visit(place, mapping, context);
}

int mapped_each(pid_t pid, mapped_visitor visit, void *context)
{
    auto_free char *text = proc_read(pid, "maps", nullptr);
    mapping_list mappings = {};
    const char *previous = "";
    size_t files = 0;
    int result = 0;

    if (!text)
        return errno == ENOENT ? -ESRCH : -errno;
    proc_parse_maps(text, &mappings);
    vector_each(mapping, &mappings) {
        if (strcmp(mapping->path, previous) == 0)
            continue;
        previous = mapping->path;

        int status =
            ++files > MAPPED_FILES_MAX ? -E2BIG : visit_mapping(pid, mapping, visit, context);

        result = status ?: result;
        if (status < 0 && status != -EAGAIN)
            break;
    }
    vector_free(&mappings);
    return result;
}

int mapped_open(int place, const char *path, struct binary **binary, struct error *error)
{
    struct stat facts;

    /* Opening a FIFO or a device could wait for ever, or do something. */
    if (fstat(place, &facts) < 0 || !S_ISREG(facts.st_mode))
        return fail(error, ENOEXEC, "%s is not a regular file", path);

    auto_free char *name = alloc_format("/proc/self/fd/%d", place);
    int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return fail(error, errno, "cannot open %s: %s", path, strerror(errno));
    return binary_open(fd, path, binary, error);
}
