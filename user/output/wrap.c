#include "output/wrap.h"

#include <string.h>

#include "base/alloc.h"

void wrap_text(FILE *out, int column, int indent, const char *text)
{
    while (*(text += strspn(text, " "))) {
        int length = (int)strcspn(text, " ");

        if (column > indent && column + 1 + length > LINE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }

        int gap = column < indent ? indent - column : column > 0;

        column += fprintf(out, "%*s%.*s", gap, "", length, text);
        text += length;
    }
    fputc('\n', out);
}

FILE *sentence_begin(struct sentence *sentence)
{
    return sentence->pieces = must(open_memstream(&sentence->text, &sentence->length));
}

void sentence_end(struct sentence *sentence, FILE *out, int column, int indent)
{
    fclose(sentence->pieces);
    wrap_text(out, column, indent, sentence->text);
    free(sentence->text);
}
