#include "output/top/screen.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#define LEVELS 8
#define ESCAPE_WAIT_MS 25

/* ncurses drives one terminal at a time, so this is no less shared than its own state. */
static SCREEN *terminal;
static bool unicode;

int screen_open(struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(error, EINVAL, "top needs a terminal; leave out top to print a table");

    const char *type = getenv("TERM") ?: "";

    /* Only the character set: numbers that go to exporters must keep their decimal point. */
    setlocale(LC_CTYPE, "");
    unicode = !strcmp(nl_langinfo(CODESET), "UTF-8");
    terminal = newterm(nullptr, stdout, stdin);
    if (!terminal || !tigetstr("cup")) {
        screen_close();
        return fail(error, ENOTTY, "top cannot draw on a terminal of type '%s'; try TERM=xterm",
                    type);
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_WAIT_MS);
    if (has_colors() && !*(getenv("NO_COLOR") ?: "")) {
        start_color();
        use_default_colors();
        init_pair(STYLE_PAUSE, COLOR_RED, -1);
        init_pair(STYLE_COMPILES, COLOR_CYAN, -1);
        init_pair(STYLE_EXITS, COLOR_YELLOW, -1);
    }
    return 0;
}

void screen_close(void)
{
    if (!terminal)
        return;
    endwin();
    delscreen(terminal);
    terminal = nullptr;
}

void screen_resize(void)
{
    struct winsize size;

    if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
        resizeterm(size.ws_row, size.ws_col);
}

int screen_width(void)
{
    return COLS;
}

int screen_height(void)
{
    return LINES;
}

int screen_key(void)
{
    static const int named[][2] = {
        {ERR, PRESS_NONE},          {KEY_UP, PRESS_UP},           {KEY_DOWN, PRESS_DOWN},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},       {KEY_LEFT, PRESS_LEFT},       {KEY_RIGHT, PRESS_RIGHT},
        {KEY_ENTER, '\n'},          {KEY_BACKSPACE, PRESS_ERASE}, {'\b', PRESS_ERASE},
        {'\177', PRESS_ERASE},
    };
    int key = getch();

    for (size_t i = 0; i < sizeof(named) / sizeof(*named); i++) {
        if (key == named[i][0])
            return named[i][1];
    }
    if (key == CTRL('l'))
        clearok(curscr, true);
    return key < KEY_MIN ? key : PRESS_OTHER;
}

void screen_begin(void)
{
    erase();
}

void screen_end(void)
{
    refresh();
}

static void put(int y, int x, enum style style, wchar_t character)
{
    static const attr_t attributes[] = {
        [STYLE_BOLD] = A_BOLD,
        [STYLE_DIM] = A_DIM,
        [STYLE_BAR] = A_REVERSE,
        [STYLE_SORTED] = A_REVERSE | A_BOLD | A_UNDERLINE,
    };

    if (x + wcwidth(character) > COLS)
        return;
    if (style < STYLE_PAUSE)
        attr_set(attributes[style], 0, nullptr);
    else
        attr_set(A_NORMAL, COLORS ? (short)style : 0, nullptr);
    mvaddnwstr(y, x, &character, 1);
}

/* Takes the next character off `text`. What the terminal cannot show becomes '?'. */
static wchar_t next_character(const char **text)
{
    wchar_t character = (unsigned char)**text;
    bool known = character < 0x80 ||
                 (unicode && (ssize_t)mbrtowc(&character, *text, MB_CUR_MAX, &(mbstate_t){}) > 0);

    do
        ++*text;
    while ((**text & 0xc0) == 0x80);
    return known && wcwidth(character) > 0 ? character : L'?';
}

void screen_text(int y, int x, int width, enum style style, const char *format, ...)
{
    char buffer[sizeof(struct error) + 8];
    int end = x + abs(width);
    int length = 0;
    va_list args;

    va_start(args, format);
    vsnprintf(buffer, sizeof(buffer), format, args);
    va_end(args);
    for (const char *text = buffer; *text;)
        length += wcwidth(next_character(&text));
    while (width < 0 && x + length < end)
        put(y, x++, style, L' ');
    for (const char *text = buffer; *text;) {
        wchar_t character = next_character(&text);

        if (x + wcwidth(character) > end)
            break;
        put(y, x, style, character);
        x += wcwidth(character);
    }
    while (x < end)
        put(y, x++, style, L' ');
}

/* Rounded up, so that nothing but zero comes out as zero. */
static int scaled(uint64_t value, uint64_t most, int steps)
{
    return value ? (int)ceil((double)value / (double)most * steps) : 0;
}

void screen_sparkline(int y, int x, int width, enum style style, const uint64_t *values,
                      size_t count)
{
    /* Without the full block, which would run into the row above. */
    const wchar_t *levels = unicode ? L"·▁▂▃▄▅▆▇" : L"._-~=+*#";
    int shown = MIN(width, (int)count);
    uint64_t most = 0;

    for (int i = 0; i < shown; i++)
        most = MAX(most, values[i]);
    for (int i = 0; i < shown; i++)
        put(y, x + width - 1 - i, values[i] ? style : STYLE_DIM,
            levels[scaled(values[i], most, LEVELS - 1)]);
}

void screen_bar(int y, int x, int width, enum style style, uint64_t value, uint64_t most)
{
    const wchar_t *parts = unicode ? L" ▏▎▍▌▋▊▉█" : L" ########";

    for (int left = scaled(value, most, width * LEVELS); left > 0; left -= LEVELS)
        put(y, x++, style, parts[MIN(left, LEVELS)]);
}
