#pragma once

#include "watch/family.h"

/* Prints what can be measured in the attached processes, how, and how to get the rest. */
void doctor_print(const struct family *family);
