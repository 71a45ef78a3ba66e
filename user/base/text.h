#pragma once

/*
 * Makes text from a target safe to show, in place: each byte of invalid UTF-8, of a control
 * character or of a mark that reorders or breaks lines becomes '?'. Returns `text`.
 */
char *text_clean(char *text);
