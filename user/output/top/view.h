/* What the person has chosen to see, and the two pages that show it. */
#pragma once

#include "output/top/board.h"
#include "output/top/screen.h"

/* A page is drawn between a title line and a last line of keys. */
#define PAGE_TOP 1
#define PAGE_MARGINS 2

/* The first three are the tracks. */
enum order {
    ORDER_PAUSE,
    ORDER_COMPILES,
    ORDER_EXITS,
    ORDER_PID,
    ORDER_NAME,
    ORDER_COUNT,
};

/* A zeroed view lists every process by pause time. */
struct view {
    enum order order;
    bool reversed;
    char filter[64];
    bool typing; /* the filter */
    bool paused;
    bool detail;
    /* The cursor stays on the first row until it is moved, and then with its process. */
    bool pinned;
    uint64_t selected;
    size_t cursor;
    size_t scroll;
    VECTOR(const struct row *) rows; /* filtered and sorted */
};

/* Fills in `rows`, which point into the board, and places the cursor. */
void view_arrange(struct view *view, const struct board *board);
/* Returns false if the key asks to quit. The rows must be arranged before, and again after. */
bool view_press(struct view *view, int key, int page_length);
void view_free(struct view *view);

/* How many rows the list has room for. */
int list_length(void);
void list_draw(struct view *view);
void detail_draw(const struct row *row, uint64_t stall_threshold);
