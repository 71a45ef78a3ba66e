#include "cli/options.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "cli/arguments.h"
#include "cli/table.h"

#define INTERVAL_MIN (10 * MILLISECOND)
#define DEFAULT_BUDGET 0.01
/* The events that `top` lists when there is no --slow. */
#define TOP_SLOW (10 * MILLISECOND)

struct parser {
    struct options *options;
    struct error *error;
    int next;           /* the first word that has not been accepted */
    bool failed;        /* `error` is filled in */
    enum command about; /* --help or --version, which override the rest */
};

static enum command command_of(const char *word)
{
    for (unsigned command = 0; command < command_word_count; command++) {
        if (command_words[command] && !strcmp(word, command_words[command]))
            return command;
    }
    return COMMAND_WATCH;
}

/* argp wants an optional value after '='. The next word will do too, if it can be nothing else. */
static const char *optional_url(const char *arg, struct argp_state *state)
{
    if (arg || state->next == state->argc)
        return arg ?: "";

    const char *word = state->argv[state->next];

    if (*word == '-' || argument_is_digits(word) || command_of(word) != COMMAND_WATCH)
        return "";
    state->next++;
    return word;
}

static int take_word(const char *word, struct options *options, struct error *error)
{
    bool first = options->command == COMMAND_WATCH && !options->selection.pids.count;

    if (first && (options->command = command_of(word)) != COMMAND_WATCH)
        return 0;
    return argument_pid(word, options, error);
}

static const struct argp_option *option_with_key(int key)
{
    for (const struct argp_option *option = option_table; option->doc; option++) {
        if (option->name && option->key == key)
            return option;
    }
    return nullptr;
}

static int take_option(int key, const char *arg, struct argp_state *state)
{
    struct parser *parser = state->input;
    struct options *options = parser->options;

#define SET(field, value) (options->field = (value), 0)
    switch (key) {
    case OPTION_NAME:
        options->selection.name = arg;
        return argument_pattern(arg, parser->error);
    case OPTION_CGROUP:
        return SET(selection.cgroup, arg);
    case OPTION_ALL:
        return SET(selection.all, true);
    case OPTION_NO_CHILDREN:
        return SET(selection.children, false);
    case 'i':
        return argument_time("--interval", arg, INTERVAL_MIN, &options->interval, parser->error);
    case 'c':
        return argument_count(arg, &options->count, parser->error);
    case OPTION_USDT:
        return argument_usdt(arg, options, parser->error);
    case OPTION_BUDGET:
        return argument_budget(arg, &options->budget, parser->error);
    case OPTION_CPU_SHARE:
        return SET(cpu_share, true);
    case OPTION_JSON:
        return SET(json, true);
    case 'q':
        return SET(quiet, true);
    case 'o':
        return SET(output, arg);
    case OPTION_SLOW:
        return argument_time("--slow", arg, 0, &options->slow, parser->error);
    case OPTION_TRACE:
        return SET(trace, arg);
    case OPTION_LISTEN:
        return SET(listen, arg);
    case OPTION_OTLP:
        return SET(otlp, optional_url(arg, state));
    case OPTION_STATSD:
        return SET(statsd, arg);
    case OPTION_DOGSTATSD:
        return SET(dogstatsd, optional_url(arg, state));
    case OPTION_DATADOG_NAMES:
        return SET(datadog_names, true);
    case OPTION_SERVICE:
        return SET(service, arg);
    case OPTION_PER_PROCESS:
        return SET(per_process, true);
    default:
        parser->about = key == 'h' ? COMMAND_HELP : COMMAND_VERSION;
        return 0;
    }
#undef SET
}

static int needs_value(const struct argp_option *option, struct error *error)
{
    return fail(error, EINVAL, "--%s needs a value; write --%s %s", option->name, option->name,
                option->arg);
}

/* Says why argp refused a word. What follows '=' is left out, as it may hold a secret. */
static int explain(const char *word, struct error *error)
{
    int length = (int)strcspn(word, "=");
    const struct argp_option *match = nullptr;
    int matches = 0;

    if (word[1] != '-') {
        const char *letter = word + 1;

        while (*letter && (match = option_with_key(*letter)) && !match->arg)
            letter++;
        if (match && match->arg)
            return needs_value(match, error);
        return fail(error, EINVAL, "unknown option -%.1s; see jitstat --help", letter);
    }
    for (const struct argp_option *option = option_table; option->doc; option++) {
        if (option->name && !strncmp(option->name, word + 2, length - 2)) {
            match = option;
            matches++;
        }
    }
    if (matches != 1)
        return fail(error, EINVAL, "%s option %.*s; see jitstat --help",
                    matches ? "ambiguous" : "unknown", length, word);
    return match->arg ? needs_value(match, error)
                      : fail(error, EINVAL, "--%s takes no value", match->name);
}

static error_t on_key(int key, char *arg, struct argp_state *state)
{
    struct parser *parser = state->input;
    const struct argp_option *option = option_with_key(key);
    int result;

    if (key == ARGP_KEY_ARG)
        result = take_word(arg, parser->options, parser->error);
    else if (!option)
        return ARGP_ERR_UNKNOWN;
    else if (arg && !*arg && !(option->flags & OPTION_ARG_OPTIONAL))
        result = needs_value(option, parser->error);
    else
        result = take_option(key, arg, state);
    parser->next = state->next;
    parser->failed = result < 0;
    return -result;
}

static int check_selection(struct options *options, struct error *error)
{
    struct selection *selection = &options->selection;
    int ways = !!selection->pids.count + !!selection->command + !!selection->name +
               !!selection->cgroup + selection->all;

    if (selection->command && !*selection->command)
        return fail(error, EINVAL, "no command follows --; write jitstat -- COMMAND");
    if (options->command == COMMAND_METRICS)
        return ways ? fail(error, EINVAL, "metrics takes no process; try jitstat doctor PID") : 0;
    if (options->command == COMMAND_DOCTOR && (ways != 1 || selection->pids.count != 1))
        return fail(error, EINVAL, "doctor takes one PID; write jitstat doctor PID");
    if (ways > 1)
        return fail(error, EINVAL,
                    "processes are chosen in more than one way; give PIDs, a command, --name, "
                    "--cgroup or --all");
    if (!ways && options->command == COMMAND_WATCH)
        return fail(error, EINVAL, "nothing to watch; give a PID, or see jitstat --help");
    selection->all |= !ways;
    return 0;
}

static int check_outputs(const struct options *options, struct error *error)
{
    bool exports = options->listen || options->otlp || options->statsd || options->dogstatsd;

    if (options->command == COMMAND_TOP &&
        (options->json || options->quiet || options->output || options->selection.command))
        return fail(error, EINVAL,
                    "top needs the terminal to itself; leave out --json, --quiet, -o and commands");
    if (options->output && options->trace && !strcmp(options->output, options->trace))
        return fail(error, EINVAL, "-o and --trace name the same file; give each its own");
    if (options->datadog_names && !options->dogstatsd)
        return fail(error, EINVAL, "--datadog-names has nowhere to send; add --dogstatsd");
    if (options->command == COMMAND_WATCH && options->quiet && !exports && !options->trace &&
        options->slow == STALLS_OFF)
        return fail(error, EINVAL, "--quiet leaves no output; add an exporter, --slow or --trace");
    return 0;
}

static uint64_t stall_threshold(const struct options *options)
{
    if (options->slow != STALLS_OFF)
        return options->slow;
    if (options->trace)
        return 0;
    return options->command == COMMAND_TOP ? TOP_SLOW : STALLS_OFF;
}

int options_parse(int argc, char **argv, struct options *options, struct error *error)
{
    static const struct argp argp = {.options = option_table, .parser = on_key};
    struct parser parser = {options, error, .next = 1};
    int own = argc > 0;

    *options = (struct options){
        .selection.children = true,
        .interval = SECOND,
        .budget = DEFAULT_BUDGET,
        .slow = STALLS_OFF,
    };
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    if (own < argc)
        options->selection.command = &argv[own + 1];

    int refused = argp_parse(&argp, own, argv, ARGP_SILENT | ARGP_IN_ORDER, nullptr, &parser);

    options->stall_threshold = stall_threshold(options);
    if (parser.about != COMMAND_WATCH) {
        options->command = parser.about;
        return 0;
    }
    if (refused)
        return parser.failed ? -EINVAL : explain(argv[parser.next], error);
    return check_selection(options, error) ?: check_outputs(options, error);
}

void options_free(struct options *options)
{
    vector_each(request, &options->usdt)
        usdt_request_free(request);
    vector_free(&options->usdt);
    vector_free(&options->selection.pids);
}
