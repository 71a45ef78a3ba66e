#pragma once

#include <stdio.h>

#define LINE_WIDTH 80

/*
 * Finishes a line on which `column` characters stand with `text`, from column `indent` on. Breaks
 * at spaces to stay within LINE_WIDTH.
 */
void wrap_text(FILE *out, int column, int indent, const char *text);
