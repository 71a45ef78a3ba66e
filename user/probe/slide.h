#pragma once

#include "site.h"
#include "target/code.h"

/*
 * Where to probe in order to see `wanted` run: the first instruction from it on that the kernel
 * emulates, if that runs exactly when `wanted` does and the site's operands can still be read
 * there, and otherwise `wanted` itself. The operands are rewritten to suit.
 */
const struct insn *slide(const struct binary *binary, const struct function *function,
                         const struct insn *wanted, struct site *site);
