#include "output/wrap.h"

#include <string.h>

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
