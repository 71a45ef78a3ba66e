/*
 * Copies a template from standard input, with each line such as @MAN_OPTIONS@ filled in from the
 * tables that the parser and --help use.
 */
#include <stdio.h>
#include <string.h>

#include "cli/table.h"

#define each_row(option) \
    for (const struct argp_option *(option) = option_table; (option)->doc; (option)++)
#define each_option(option) \
    each_row(option)        \
        if ((option)->name)

static bool has_letter(const struct argp_option *option)
{
    return option->key < OPTION_NAME;
}

static bool is_optional(const struct argp_option *option)
{
    return option->flags & OPTION_ARG_OPTIONAL;
}

static bool takes(const struct argp_option *option, const char *arg)
{
    return option->arg && !strcmp(option->arg, arg);
}

/* Prints `before`, then `text` with a backslash before each special character, then `after`. */
static void escaped(const char *before, const char *text, const char *special, const char *after)
{
    fputs(before, stdout);
    for (; *text; text++) {
        if (strchr(special, *text))
            putchar('\\');
        if (*text == '\'' && strchr(special, '['))
            fputs("'\\'", stdout);
        putchar(*text);
    }
    fputs(after, stdout);
}

static void roff(const char *before, const char *text, const char *after)
{
    escaped(before, text, "\\-", after);
}

/* Inside single quotes. */
static void zsh(const char *before, const char *text, const char *after)
{
    escaped(before, text, "\\[]:", after);
}

static void man_title(void)
{
    puts(".TH JITSTAT 1 " MANUAL_DATE " \"jitstat " JITSTAT_VERSION "\"");
}

static void man_list(const struct usage *table)
{
    for (const struct usage *usage = table; usage->words; usage++) {
        roff(".TP\n\\fBjitstat\\fR ", usage->words, "\n");
        roff("\\&", usage->doc, "\n");
    }
}

static void man_usage(void)
{
    man_list(usage_table);
}

static void man_examples(void)
{
    man_list(example_table);
}

static void man_options(void)
{
    each_row(option) {
        if (!option->name) {
            printf(".SS %.*s\n", (int)strcspn(option->doc, ":"), option->doc);
            continue;
        }
        puts(".TP");
        if (has_letter(option))
            printf("\\fB\\-%c\\fR, ", option->key);
        roff("\\fB\\-\\-", option->name, "\\fR");
        if (option->arg)
            roff(is_optional(option) ? " [\\fI" : " \\fI", option->arg,
                 is_optional(option) ? "\\fR]" : "\\fR");
        roff("\n\\&", option->doc, "\n");
    }
}

static void shell_commands(void)
{
    printf("    local subcommands='");
    for (unsigned command = 0; command < command_word_count; command++) {
        if (command_words[command])
            printf("%s ", command_words[command]);
    }
    puts("'");
}

/* The options that need a value: any at all, or the one that `arg` names. */
static void bash_list(const char *variable, const char *arg)
{
    printf("    local %s=' ", variable);
    each_option(option) {
        if (arg ? !takes(option, arg) : !option->arg || is_optional(option))
            continue;
        if (has_letter(option))
            printf("-%c ", option->key);
        printf("--%s ", option->name);
    }
    puts("'");
}

static void bash_options(void)
{
    printf("    local options='");
    each_option(option)
        printf("--%s ", option->name);
    puts("'");
    bash_list("take_value", nullptr);
    bash_list("take_file", "FILE");
    bash_list("take_directory", "PATH");
}

static void zsh_options(void)
{
    each_option(option) {
        const char *repeats = option->key == OPTION_USDT ? "*" : "";
        const char *equals = !option->arg ? "" : is_optional(option) ? "=-" : "=";

        if (has_letter(option))
            printf("        '(-%c --%s)'{-%c%s,--%s%s}'", option->key, option->name, option->key,
                   option->arg ? "+" : "", option->name, equals);
        else
            printf("        '%s--%s%s", repeats, option->name, equals);
        zsh("[", option->doc, "]");
        if (option->arg)
            zsh(is_optional(option) ? "::" : ":", option->arg,
                takes(option, "FILE")   ? ":_files"
                : takes(option, "PATH") ? ":_directories"
                                        : ": ");
        puts("'");
    }
}

int main(void)
{
    static const struct {
        const char *line;
        void (*print)(void);
    } blanks[] = {
        {"@MAN_TITLE@\n", man_title},     {"@MAN_USAGE@\n", man_usage},
        {"@MAN_OPTIONS@\n", man_options}, {"@MAN_EXAMPLES@\n", man_examples},
        {"@COMMANDS@\n", shell_commands}, {"@BASH_OPTIONS@\n", bash_options},
        {"@ZSH_OPTIONS@\n", zsh_options}, {nullptr, nullptr},
    };

    for (char line[1024]; fgets(line, sizeof(line), stdin);) {
        size_t i = 0;

        while (blanks[i].line && strcmp(line, blanks[i].line) != 0)
            i++;
        if (blanks[i].line)
            blanks[i].print();
        else
            fputs(line, stdout);
    }
    return fflush(stdout) || ferror(stdout);
}
