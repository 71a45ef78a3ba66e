/*
 * A target's memory, read without stopping it.
 *
 * The parts that a runtime reads while it samples are remembered (the first 48 kB). The kernel
 * copies them when the process forks or exits, and the same reads are then served from that copy,
 * so counters start at a child's birth and include a process's last moments.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/alloc.h"
#include "maps.h"

struct memory;

/* What to add to an address in the runtime's binary to get the one in this process. */
uint64_t memory_bias(const struct memory *memory);

/* False unless all of it could be read. */
bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size);
bool memory_u64(struct memory *memory, uint64_t address, uint64_t *value);
bool memory_u32(struct memory *memory, uint64_t address, uint32_t *value);
/* A NUL-terminated string, cut to fit. */
bool memory_string(struct memory *memory, uint64_t address, char *buffer, size_t size);
/*
 * Within a sample, reading an address again gives the same bytes. After this it gives those of now,
 * if the process is still there: for checking that a structure held still while it was walked.
 */
void memory_refresh(struct memory *memory);
/* Whether a read has failed because the program is not there, or not any more. */
bool memory_is_gone(const struct memory *memory);

/* The rest is for the owner of the process, not for runtimes. */

typedef VECTOR(struct chunk) chunk_list;

/* Takes over `fd`, which is /proc/PID/mem and so never reads another program than this one. */
struct memory *memory_open(pid_t pid, int fd, uint64_t bias);
void memory_close(struct memory *memory);

/* Begins a sample. Reads are served from these chunks, and add those that are missing. */
chunk_list *memory_begin(struct memory *memory);
/* Fetches in one call the chunks that the last whole sample read. */
void memory_prefetch(struct memory *memory);
/* Ends a sample. Returns the chunks that it read, if it was whole and they have changed. */
const struct recipe *memory_end(struct memory *memory, bool whole);
