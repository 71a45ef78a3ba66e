/*
 * A static glibc would load the host's NSS modules, which were built for another version of it and
 * can crash. So the static program uses only the two sources that are built in.
 */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_sources(void)
{
    static const char *const in_files[] = {"passwd", "group", "initgroups", "services",
                                           "protocols"};

    __nss_configure_lookup("hosts", "files dns");
    for (unsigned i = 0; i < sizeof(in_files) / sizeof(*in_files); i++)
        __nss_configure_lookup(in_files[i], "files");
}
