#pragma once

#include <stdio.h>

#define LINE_WIDTH 80

/*
 * Finishes a line on which `column` characters stand with `text`, from column `indent` on. Breaks
 * at spaces to stay within LINE_WIDTH.
 */
void wrap_text(FILE *out, int column, int indent, const char *text);

/* Text that is put together in pieces, and then wrapped. */
struct sentence {
    FILE *pieces;
    char *text;
    size_t length;
};

FILE *sentence_begin(struct sentence *sentence);
void sentence_end(struct sentence *sentence, FILE *out, int column, int indent);
