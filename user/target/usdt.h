/* The USDT probes of a binary, from its SystemTap notes. */
#pragma once

#include "target/code.h"

struct usdt_site {
    const char *provider;
    const char *name;
    const char *arguments; /* as the note spells them */
    uint64_t address;
    uint64_t semaphore; /* an address, or 0 */
};

typedef VECTOR(struct usdt_site) usdt_list;

/* Appends every site. The strings point into the binary. */
void usdt_read(const struct binary *binary, usdt_list *sites);

/* False if the site has no such argument, or spells it in a way that is not understood. */
bool usdt_argument(const struct usdt_site *site, unsigned index, struct insn_argument *argument);

/* A hyphen in `provider` or `name` stands for two underscores, as in DTrace. */
bool usdt_is(const struct usdt_site *site, const char *provider, const char *name);
