/*
 * The files that a process runs code from. They are reached through its mappings and never by
 * name, so they are its own copies whatever its namespaces, and even if they have been deleted.
 */
#pragma once

#include "target/binary.h"
#include "target/proc.h"

/* The most files that one process may run code from. */
#define MAPPED_FILES_MAX 8192

/* `place` only names the file (O_PATH). A negative return ends the walk, and is its result. */
typedef int (*mapped_visitor)(int place, const struct mapping *mapping, void *context);

/* Visits the first code of each file. -EAGAIN if one was unmapped meanwhile, and so left out. */
int mapped_each(pid_t pid, mapped_visitor visit, void *context);

/* As binary_open(), and -ENOEXEC for anything but a regular file. */
int mapped_open(int place, const char *path, struct binary **binary, struct error *error);
