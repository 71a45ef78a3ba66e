/* Errors travel up as a negative errno and one line of text, to the one place that prints it. */
#pragma once

struct error {
    char text[512]; /* the cause, then the remedy after a semicolon */
};

/* Fills in `error` and returns -code. */
int fail(struct error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints "jitstat: " and one cleaned line on standard error. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
