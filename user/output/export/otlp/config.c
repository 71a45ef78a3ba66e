#include "output/export/otlp/config.h"

#include <errno.h>
#include <event2/http.h>
#include <limits.h>
#include <resolv.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define DEFAULT_URL "http://localhost:4318"
#define METRICS_PATH "v1/metrics"
#define DEFAULT_TIMEOUT (10 * SECOND)

/* The name of the variable in force: the one for metrics if it is set, else the general one. */
#define VARIABLE(name)                                                                \
    (setting("OTEL_EXPORTER_OTLP_METRICS_" name) ? "OTEL_EXPORTER_OTLP_METRICS_" name \
                                                 : "OTEL_EXPORTER_OTLP_" name)

/* Sets `yes` if the variable is the second word. Unset, it counts as the first. */
static int read_choice(const char *variable, const char *first, const char *second, bool *yes,
                       struct error *error)
{
    const char *value = setting(variable) ?: first;

    *yes = !strcasecmp(value, second);
    if (*yes || !strcasecmp(value, first))
        return 0;
    return fail(error, EINVAL, "%s is \"%.40s\"; set it to %s or %s", variable, value, first,
                second);
}

static int read_temporality(bool *deltas, struct error *error)
{
    const char *variable = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE";

    /* It means deltas for the kinds of instrument that jitstat has. */
    *deltas = !strcasecmp(setting(variable) ?: "", "lowmemory");
    return *deltas ? 0 : read_choice(variable, "cumulative", "delta", deltas, error);
}

/* Leaves `duration` alone if the variable is unset or zero. */
static int read_milliseconds(const char *variable, uint64_t *duration, struct error *error)
{
    const char *value = setting(variable) ?: "0";
    unsigned long long number = strtoull(value, nullptr, 10);

    if (value[strspn(value, "0123456789")] || number > INT32_MAX)
        return fail(error, EINVAL, "%s is \"%.40s\"; set it to a whole number of milliseconds",
                    variable, value);
    *duration = number ? number * MILLISECOND : *duration;
    return 0;
}

static void authorize(struct pairs *headers, const char *userinfo)
{
    size_t size;
    /* The colon is required even where there is no password. */
    auto_free char *pair = alloc_format("%s%s", userinfo, strchr(userinfo, ':') ? "" : ":");
    auto_free char *plain = must(evhttp_uridecode(pair, false, &size));
    auto_free char *encoded = must(calloc(size + 4, 2));

    b64_ntop((unsigned char *)plain, size, encoded, (size + 4) * 2);

    auto_free char *value = alloc_format("Basic %s", encoded);

    pairs_set(headers, "Authorization", value);
}

/* `is_base` if the path of metrics is to be added to the URL's own. */
static bool take_uri(struct otlp_config *config, const struct evhttp_uri *uri, bool is_base)
{
    const char *scheme = evhttp_uri_get_scheme(uri) ?: "";
    const char *path = evhttp_uri_get_path(uri) ?: "";
    const char *query = evhttp_uri_get_query(uri);
    bool slash = is_base ? !*path || path[strlen(path) - 1] != '/' : !*path;

    config->tls = !strcasecmp(scheme, "https");
    if ((!config->tls && strcasecmp(scheme, "http") != 0) ||
        !endpoint_of_uri(uri, &config->endpoint) || !*config->endpoint.host)
        return false;
    if (config->endpoint.port < 0) {
        config->endpoint.port = config->tls ? 443 : 80;
        config->authority = must(strdup(evhttp_uri_get_host(uri)));
    } else {
        config->authority = alloc_format("%s:%d", evhttp_uri_get_host(uri), config->endpoint.port);
    }
    config->target = alloc_format("%s%s%s%s%s", path, slash ? "/" : "", is_base ? METRICS_PATH : "",
                                  query ? "?" : "", query ?: "");
    if (evhttp_uri_get_userinfo(uri))
        authorize(&config->headers, evhttp_uri_get_userinfo(uri));
    return true;
}

static int read_url(const char *given, struct otlp_config *config, struct error *error)
{
    const char *origin = *given ? "the value of --otlp" : VARIABLE("ENDPOINT");
    struct evhttp_uri *uri = evhttp_uri_parse(*given ? given : setting(origin) ?: DEFAULT_URL);
    bool valid = false;

    if (uri) {
        bool pathless = strlen(evhttp_uri_get_path(uri) ?: "") <= 1;

        valid = take_uri(config, uri, *given ? pathless : !strstr(origin, "METRICS"));
        evhttp_uri_free(uri);
    }
    if (!valid)
        return fail(error, EINVAL, "%s is not an HTTP URL; write it as http[s]://HOST:PORT[/PATH]",
                    origin);
    if (!*given && !strcasecmp(setting(VARIABLE("PROTOCOL")) ?: "", "grpc"))
        return fail(error, EINVAL,
                    "%s asks for gRPC, but jitstat sends OTLP over HTTP; give --otlp the "
                    "receiver's HTTP URL, usually on port 4318",
                    VARIABLE("PROTOCOL"));
    return 0;
}

static bool has_only(const char *text, char low, const char *except)
{
    for (; *text; text++) {
        if (*text < low || *text > '~' || strchr(except, *text))
            return false;
    }
    return true;
}

static int read_headers(struct pairs *headers, struct error *error)
{
    bool valid = pairs_parse(headers, setting(VARIABLE("HEADERS")));

    vector_each(header, &headers->all)
        valid &=
            has_only(header->key, '!', "\"(),/:;<>?@[\\]{}") && has_only(header->value, ' ', "");
    if (valid)
        return 0;
    return fail(error, EINVAL, "%s is malformed; write it as NAME=VALUE,NAME=VALUE in ASCII",
                VARIABLE("HEADERS"));
}

static int read_attributes(struct pairs *attributes, struct error *error)
{
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof(host) - 1);
    pairs_set(attributes, "host.name", host);
    if (!pairs_parse(attributes, setting("OTEL_RESOURCE_ATTRIBUTES")))
        return fail(error, EINVAL,
                    "OTEL_RESOURCE_ATTRIBUTES is malformed; write it as KEY=VALUE,KEY=VALUE");
    vector_each(attribute, &attributes->all) {
        text_clean(attribute->key);
        text_clean(attribute->value);
    }
    return 0;
}

int otlp_config_read(const char *url, struct otlp_config *config, struct error *error)
{
    *config = (struct otlp_config){
        .timeout = DEFAULT_TIMEOUT,
        .certificate = setting(VARIABLE("CERTIFICATE")),
        .client_certificate = setting(VARIABLE("CLIENT_CERTIFICATE")),
        .client_key = setting(VARIABLE("CLIENT_KEY")),
    };
    if (read_url(url, config, error) || read_headers(&config->headers, error) ||
        read_attributes(&config->attributes, error) ||
        read_milliseconds(VARIABLE("TIMEOUT"), &config->timeout, error) ||
        read_milliseconds("OTEL_METRIC_EXPORT_INTERVAL", &config->interval, error) ||
        read_choice(VARIABLE("COMPRESSION"), "none", "gzip", &config->gzip, error) ||
        read_temporality(&config->deltas, error) ||
        read_choice("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
                    "explicit_bucket_histogram", "base2_exponential_bucket_histogram",
                    &config->exponential, error))
        return -EINVAL;
    return 0;
}

void otlp_config_free(struct otlp_config *config)
{
    free(config->authority);
    free(config->target);
    pairs_free(&config->headers);
    pairs_free(&config->attributes);
}
