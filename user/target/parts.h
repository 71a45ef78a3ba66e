/* A compiler may move a function's rare paths out of line, each part with its own unwind entry. */
#pragma once

#include "target/code.h"

/*
 * Appends the start of each part of the function that holds `address`, that one's first. False if
 * it cannot be decoded, or jumps to something that may be another function.
 */
bool parts_find(const struct binary *binary, uint64_t address, address_list *starts);
/* Appends every instruction by which the function returns. False unless those are all its exits. */
bool parts_find_returns(const struct binary *binary, uint64_t address, address_list *returns);
