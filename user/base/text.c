#include "base/text.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

static bool is_harmless(wchar_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

    return !control && !reorders && c <= 0x10ffff;
}

/* The length of the harmless character that starts with a byte above ASCII, or 0. */
static size_t harmless_length(const char *at)
{
    static locale_t utf8;
    mbstate_t state = {};
    wchar_t c;

    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (!utf8)
        return 0;

    locale_t before = uselocale(utf8);
    size_t length = mbrtowc(&c, at, strnlen(at, 4), &state);

    uselocale(before);
    return length <= 4 && is_harmless(c) ? length : 0;
}

char *text_clean(char *text)
{
    for (char *at = text; *at;) {
        size_t length = *at & 0x80 ? harmless_length(at) : is_harmless(*at);

        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return text;
}
