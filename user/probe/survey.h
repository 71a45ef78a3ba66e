/* What this kernel can do and where it keeps things, learned by asking it. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "maps.h"

struct survey;

int survey_open(struct survey **survey, struct kernel_layout *layout, struct error *error);
void survey_close(struct survey *survey);

bool survey_exit_is_late(struct survey *survey);
/* The kernel's address for the inode that is mapped at `address` here, or 0. */
uint64_t survey_inode(const struct survey *survey, const void *address);
