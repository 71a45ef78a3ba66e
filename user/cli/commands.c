#include "cli/commands.h"

#include <errno.h>

#include "cli/table.h"
#include "output/json_text.h"
#include "output/stream.h"
#include "output/wrap.h"

static void print_option(const struct argp_option *option)
{
    enum {
        DOC_COLUMN = 28
    };
    int column = option->key < OPTION_NAME ? printf("  -%c, ", option->key) : printf("      ");

    column += printf("--%s", option->name);
    if (option->arg)
        column += printf(option->flags & OPTION_ARG_OPTIONAL ? " [%s]" : " %s", option->arg);
    wrap_text(stdout, column, DOC_COLUMN, option->doc);
}

void command_help(void)
{
    puts("Counts and times GC pauses, JIT compilations and JIT exits in running Ruby,\n"
         "Java, Python and Node processes.\n\nUsage:");
    for (const struct usage *usage = usage_table; usage->words; usage++)
        printf("  jitstat %-25s%s\n", usage->words, usage->doc);
    for (const struct argp_option *option = option_table; option->doc; option++) {
        if (option->name)
            print_option(option);
        else
            printf("\n%s\n", option->doc);
    }
    puts("\nExamples:");
    for (const struct usage *example = example_table; example->words; example++)
        printf("  jitstat %s\n      %s\n", example->words, example->doc);
    puts("\nCtrl-C ends with a summary. SIGUSR1 or Ctrl-\\ prints the totals so far.\n"
         "Exit status: 0 after a normal end, 1 if it cannot watch, 2 for wrong usage.");
}

void command_version(void)
{
    puts("jitstat " JITSTAT_VERSION);
}

static void print_metric_json(FILE *out, const struct metric *metric)
{
    const char *const fields[][2] = {
        {"name", metric->name},
        {"kind", kind_name(metric->kind)},
        {"unit", unit_name(metric->unit)},
        {"label", metric->label ?: ""},
        {"help", metric->help},
    };

    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        json_put_key(out, i ? "," : "{", fields[i][0]);
        json_put_string(out, fields[i][1]);
    }
    json_put(out, "}\n");
}

static void print_metric(FILE *out, const struct metric *metric)
{
    fprintf(out, "%-34s %s", metric->name, kind_name(metric->kind));
    if (metric->unit != UNIT_NONE)
        fprintf(out, ", %s", unit_name(metric->unit));
    if (metric->label)
        fprintf(out, ", by %s", metric->label);
    fputc('\n', out);
    wrap_text(out, 0, 4, metric->help);
}

int command_metrics(const struct options *options, struct error *error)
{
    if (options->output && !freopen(options->output, "w", stdout))
        return stream_failure(error, errno, options->output);
    for (int metric = 0; metric < catalogue_size(); metric++)
        (options->json ? print_metric_json : print_metric)(stdout, catalogue_get(metric));
    if (fflush(stdout) || ferror(stdout))
        return stream_failure(error, errno ?: EIO, options->output);
    return 0;
}
