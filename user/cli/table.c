#include "cli/table.h"

#include "cli/options.h"

#define HEADING(text) {nullptr, 0, nullptr, 0, text, 0}
#define OPTION(name, key, arg, doc) {name, key, arg, 0, doc, 0}
#define OPTIONAL(name, key, arg, doc) {name, key, arg, OPTION_ARG_OPTIONAL, doc, 0}

const struct argp_option option_table[] = {
    HEADING("What to watch:"),
    OPTION("name", OPTION_NAME, "PATTERN",
           "processes whose command line matches a regular expression"),
    OPTION("cgroup", OPTION_CGROUP, "PATH", "processes in a cgroup or below it"),
    OPTION("all", OPTION_ALL, nullptr, "every process that runs a known runtime"),
    OPTION("no-children", OPTION_NO_CHILDREN, nullptr, "do not follow descendants"),

    HEADING("What to measure:"),
    OPTION("interval", 'i', "TIME", "time between reports, such as 0.5, 500ms or 2m (default 1s)"),
    OPTION("count", 'c', "N", "stop after N intervals"),
    OPTION("usdt", OPTION_USDT, "PROBE",
           "also count the USDT probe P:NAME, or time the span P:BEGIN,P:END (repeatable)"),
    OPTION("budget", OPTION_BUDGET, "PERCENT",
           "share of one CPU that probes may take from each process, or off (default 1)"),
    OPTION("cpu-share", OPTION_CPU_SHARE, nullptr,
           "sample the share of CPU in JIT code, interpreter, GC and native code (Ruby)"),

    HEADING("What to print:"),
    OPTION("json", OPTION_JSON, nullptr, "JSON lines in place of the table and summary"),
    OPTION("quiet", 'q', nullptr, "no table, summary or JSON"),
    OPTION("output", 'o', "FILE", "write to FILE in place of standard output"),
    OPTION("slow", OPTION_SLOW, "TIME",
           "also print each pause, safepoint or compilation at least this long"),
    OPTION("trace", OPTION_TRACE, "FILE", "write a timeline that Perfetto opens"),

    HEADING("Where to export:"),
    OPTION("listen", OPTION_LISTEN, "[HOST]:PORT",
           "serve /metrics for Prometheus, on loopback unless HOST is given"),
    OPTIONAL("otlp", OPTION_OTLP, "URL", "push OTLP over HTTP (default from OTEL_* variables)"),
    OPTION("statsd", OPTION_STATSD, "HOST:PORT", "send plain StatsD"),
    OPTIONAL("dogstatsd", OPTION_DOGSTATSD, "URL", "send DogStatsD (default from DD_* variables)"),
    OPTION("datadog-names", OPTION_DATADOG_NAMES, nullptr,
           "with --dogstatsd, also send Ruby's gauges under dd-trace-rb's names"),
    OPTION("service", OPTION_SERVICE, "NAME", "export under this service name"),
    OPTION("per-process", OPTION_PER_PROCESS, nullptr, "export series for each PID"),

    HEADING("About jitstat:"),
    OPTION("help", 'h', nullptr, "print this help"),
    OPTION("version", 'V', nullptr, "print the version"),
    {0},
};

const struct usage usage_table[] = {
    {"[OPTIONS] PID...", "watch processes and their descendants"},
    {"[OPTIONS] -- COMMAND...", "start a command and watch it"},
    {"[OPTIONS] SELECTION", "watch by --name, --cgroup or --all"},
    {"top [PID...|SELECTION]", "full-screen view"},
    {"doctor PID", "what can be measured, and how to get more"},
    {"metrics", "list every metric"},
    {0},
};

const struct usage example_table[] = {
    {"4120", "Watch a server and its workers, a row a second."},
    {"--slow 50ms --trace spike.json 4120", "Log each stall of 50 ms or more, with a timeline."},
    {"-o report.txt -- java -jar app.jar", "Watch a command from its start."},
    {"--json -i 10s -c 6 --name puma", "Record one minute as JSON lines."},
    {"--all --quiet --listen :9464", "Serve every runtime on the host to Prometheus."},
    {"--usdt ruby:raise 4120", "Count a USDT probe as well."},
    {0},
};

const char *const command_words[] = {
    [COMMAND_TOP] = "top",
    [COMMAND_DOCTOR] = "doctor",
    [COMMAND_METRICS] = "metrics",
};
const unsigned command_word_count = ARRAY_SIZE(command_words);
