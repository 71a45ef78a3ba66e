#include "output/top/view.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "report/amount.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static uint64_t recent(const struct trend *trend)
{
    uint64_t sum = 0;

    for (int i = 0; i < HISTORY_MAX; i++)
        amount_add(&sum, trend->history[i]);
    return sum;
}

/* Highest first. Among quiet processes, the one that was busy a moment ago leads. */
static int compare_trends(const struct trend *a, const struct trend *b)
{
    return COMPARE(b->history[0], a->history[0])   ?: COMPARE(recent(b), recent(a))
           ?: COMPARE(b->available, a->available);
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct view *view = context;
    const struct row *a = *(const struct row *const *)first;
    const struct row *b = *(const struct row *const *)second;
    int order = 0;

    if (view->order == ORDER_NAME)
        order = strcmp(a->name, b->name);
    else if (view->order != ORDER_PID)
        order = compare_trends(&a->trends[view->order], &b->trends[view->order]);
    order = order ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->id, b->id);
    return view->reversed ? -COMPARE(order, 0) : order;
}

static bool matches(const struct row *row, const char *filter)
{
    char text[sizeof(row->name) + 32];

    snprintf(text, sizeof(text), "%d %s %s", row->pid, row->runtime, row->name);
    return strcasestr(text, filter);
}

void view_arrange(struct view *view, const struct board *board)
{
    view->rows.count = 0;
    vector_each(row, &board->rows) {
        if (matches(row, view->filter))
            *vector_push(&view->rows) = row;
    }
    if (!view->rows.count) {
        view->cursor = 0;
        view->detail = false;
        return;
    }
    qsort_r(view->rows.items, view->rows.count, vector_item_size(&view->rows), compare_rows, view);
    view->cursor = view->pinned ? MIN(view->cursor, view->rows.count - 1) : 0;
    for (size_t i = 0; view->pinned && i < view->rows.count; i++) {
        if (view->rows.items[i]->id == view->selected)
            view->cursor = i;
    }
    view->selected = view->rows.items[view->cursor]->id;
}

static void move_cursor(struct view *view, long by)
{
    if (!view->rows.count)
        return;
    view->cursor = MAX(0, MIN((long)view->cursor + by, (long)view->rows.count - 1));
    view->selected = view->rows.items[view->cursor]->id;
    view->pinned = true;
}

static void type_filter(struct view *view, int key)
{
    size_t length = strlen(view->filter);

    if (key == '\n' || key == PRESS_ESCAPE)
        view->typing = false;
    if (key == PRESS_ESCAPE) {
        length = 0;
    } else if (key == PRESS_ERASE) {
        while (length && (view->filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key >= ' ' && length < sizeof(view->filter) - 1) {
        view->filter[length++] = (char)key;
    }
    view->filter[length] = '\0';
}

static void press_in_list(struct view *view, int key)
{
    switch (key) {
    case 's':
    case PRESS_RIGHT:
        view->order = (view->order + 1) % ORDER_COUNT;
        break;
    case 'S':
    case PRESS_LEFT:
        view->order = (view->order + ORDER_COUNT - 1) % ORDER_COUNT;
        break;
    case 'r':
        view->reversed = !view->reversed;
        break;
    case '/':
        view->typing = true;
        break;
    case PRESS_ESCAPE:
        view->filter[0] = '\0';
        view->pinned = false;
        break;
    case '\n':
        move_cursor(view, 0);
        view->detail = true;
        break;
    default:
        break;
    }
}

bool view_press(struct view *view, int key, int page_length)
{
    long all = (long)view->rows.count;

    if (view->typing)
        type_filter(view, key);
    else if (key == 'q')
        return false;
    else if (key == 'p' || key == ' ')
        view->paused = !view->paused;
    else if (key == PRESS_UP || key == 'k')
        move_cursor(view, -1);
    else if (key == PRESS_DOWN || key == 'j')
        move_cursor(view, 1);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN)
        move_cursor(view, key == PRESS_PAGE_UP ? -page_length : page_length);
    else if (key == PRESS_HOME || key == PRESS_END)
        move_cursor(view, key == PRESS_HOME ? -all : all);
    else if (!view->detail)
        press_in_list(view, key);
    else if (key == '\n' || key == PRESS_ESCAPE || key == PRESS_LEFT)
        view->detail = false;
    return true;
}

void view_free(struct view *view)
{
    vector_free(&view->rows);
}
