/* The terminal, through ncurses. Whatever is drawn beyond its edges is cut off. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_BAR,    /* a line that stands out, or the selected row */
    STYLE_SORTED, /* within a bar */
    STYLE_PAUSE,
    STYLE_COMPILES,
    STYLE_EXITS,
};

/* A key is a character, or one of these. */
enum {
    PRESS_NONE = -1,
    PRESS_UP = -2,
    PRESS_DOWN = -3,
    PRESS_PAGE_UP = -4,
    PRESS_PAGE_DOWN = -5,
    PRESS_HOME = -6,
    PRESS_END = -7,
    PRESS_LEFT = -8,
    PRESS_RIGHT = -9,
    PRESS_ERASE = -10,
    PRESS_OTHER = -11,
    PRESS_ESCAPE = 27,
};

int screen_open(struct error *error);
/* Leaves the terminal as it was found. */
void screen_close(void);
void screen_resize(void);
int screen_width(void);
int screen_height(void);
/* The next key that was pressed, without waiting. */
int screen_key(void);

/* A frame is drawn between these two. */
void screen_begin(void);
void screen_end(void);

/* Fills `width` columns with UTF-8 text, cut or padded: to the right if `width` is negative. */
void screen_text(int y, int x, int width, enum style style, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
/* The first of `count` values is drawn rightmost. The highest one drawn sets the scale. */
void screen_sparkline(int y, int x, int width, enum style style, const uint64_t *values,
                      size_t count);
/* A bar that is `width` long if `value` is `most`, and visible unless it is zero. */
void screen_bar(int y, int x, int width, enum style style, uint64_t value, uint64_t most);
