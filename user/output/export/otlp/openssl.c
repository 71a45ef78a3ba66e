#include "output/export/otlp/openssl.h"

#include <dlfcn.h>
#include <errno.h>

#ifdef JITSTAT_STATIC
#define LINK(name) table->name = name;

int openssl_load(struct openssl *table, struct error *)
{
    OPENSSL_FUNCTIONS(LINK)
    return 0;
}
#else
#define FIND(name) (table->name = dlsym(library, #name)) &&

/*
 * libevent's binding brings the OpenSSL that it was built for. Weak, so that the static program
 * can add the version above to the same objects.
 */
__attribute__((weak)) int openssl_load(struct openssl *table, struct error *error)
{
    void *library = dlopen(TLS_LIBRARY, RTLD_NOW);

    if (library && OPENSSL_FUNCTIONS(FIND) true)
        return 0;
    return fail(error, ENOENT, "cannot load TLS for --otlp: %s; install libevent's OpenSSL library",
                dlerror());
}
#endif
