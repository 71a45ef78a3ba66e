#include <string.h>

#include "target/identity.h"
#include "target/proc.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void a_name_cannot_pose_as_fields_of_stat(void **)
{
    char text[] = "7 (a) Z 99 (b) S 42 7 7 0 -1 4194308 1 0 0 0 0 0 0 0 20 0 1 0 500 8192 3 0\n";
    char cut[] = "7 (a) S 42 7";
    struct proc_stat stat;

    assert_true(proc_parse_stat(text, &stat));
    assert_int_equal(stat.parent, 42);
    assert_int_equal(stat.size, 8192);
    assert_true(stat.exiting && !stat.kernel_thread);
    assert_false(proc_parse_stat(cut, &stat));
}

static void only_private_code_from_files_is_a_mapping(void **)
{
    char text[] = "1000-2000 r--p 00000000 fe:00 12 /lib/a.so\n"
                  "2000-5000 r-xp 00001000 fe:00 12     /lib/with space.so (deleted)\n"
                  "5000-6000 r-xp 00000000 00:00 0 \n"
                  "6000-7000 r-xs 00000000 00:01 13 /memfd:code\n"
                  "7000-8000 r-xp 00000000 00:00 0 [vdso]\n";
    mapping_list mappings = {};

    proc_parse_maps(text, &mappings);
    assert_int_equal(mappings.count, 1);
    assert_int_equal(mappings.items->start, 0x2000);
    assert_int_equal(mappings.items->end, 0x5000);
    assert_int_equal(mappings.items->offset, 0x1000);
    assert_string_equal(mappings.items->path, "/lib/with space.so (deleted)");
    vector_free(&mappings);
}

static void containers_and_pods_are_read_from_cgroups(void **)
{
    static const char *const cases[][3] = {
        {"0::/user.slice/session-4.scope\n", "", ""},
        {"0::/system.slice/docker-" ID ".scope\n", ID, ""},
        {"0::/machine.slice/libpod-" ID ".scope/container\n", ID, ""},
        {"3:cpu:/kubepods/burstable/pod0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0/" ID "\n", ID,
         "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"},
        {"0::/kubepods.slice/kubepods-pod0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0.slice/"
         "cri-containerd-" ID ".scope\n",
         ID, "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"},
        {"0::/" ID "0\n", "", ""},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct subject subject = {};

        identity_parse_cgroup(cases[i][0], &subject);
        assert_string_equal(subject.container, cases[i][1]);
        assert_string_equal(subject.pod, cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pose_as_fields_of_stat),
        cmocka_unit_test(only_private_code_from_files_is_a_mapping),
        cmocka_unit_test(containers_and_pods_are_read_from_cgroups),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
