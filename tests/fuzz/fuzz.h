/* What the fuzz targets share. */
#pragma once

#include <assert.h>

#include "probe/plan.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A new file in memory that holds these bytes. */
int fuzz_file(const void *data, size_t size);
/* A new file in memory with the contents of the one at `path`. */
int fuzz_copy(const char *path);
/* Opens a duplicate of `fd`. nullptr if it is refused. */
struct binary *fuzz_open(int fd);
/* Reads all of a string, so that the sanitizer sees where it lies. */
void fuzz_touch(const char *text);
/* Whatever a file holds, each probe must be on an instruction, and fit the kernel's programs. */
void fuzz_check_plan(const struct plan *plan);
