/* What a process is called in metrics: its program, service, container and pod. */
#pragma once

#include "report/report.h"
#include "target/memory.h"

/*
 * Fills in those four fields. `environ` is the address of the process's variable of that name, or
 * 0; `service`, unless nullptr, overrides what its environment says.
 */
void identity_read(struct subject *subject, struct memory *memory, uint64_t environ,
                   const char *service);

/* Takes the container and the pod from the text of /proc/PID/cgroup. */
void identity_parse_cgroup(const char *text, struct subject *subject);
