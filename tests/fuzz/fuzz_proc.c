/* The input is the text of /proc/PID/stat, maps and cgroup, in which a target chooses the names. */
#include <string.h>

#include "fuzz.h"
#include "target/identity.h"
#include "target/proc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *stat = must(strndup((const char *)data, size));
    auto_free char *maps = must(strdup(stat));
    struct subject subject = {};
    mapping_list mappings = {};

    identity_parse_cgroup(stat, &subject);
    assert(!subject.container[strspn(subject.container, "0123456789abcdef")]);
    assert(!subject.pod[strspn(subject.pod, "0123456789abcdef-")]);

    proc_parse_stat(stat, &(struct proc_stat){});

    proc_parse_maps(maps, &mappings);
    vector_each(mapping, &mappings)
        assert(*mapping->path == '/' && !strchr(mapping->path, '\n'));
    vector_free(&mappings);
    return 0;
}
