#include "output/export/setting.h"

#include <event2/http.h>
#include <stdio.h>
#include <string.h>

const char *setting(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : nullptr;
}

const char *setting_service(void)
{
    static char service[128];
    static bool known;

    if (!known) {
        struct pairs attributes = {};

        pairs_parse(&attributes, setting("OTEL_RESOURCE_ATTRIBUTES"));

        const char *name = setting("OTEL_SERVICE_NAME") ?: pairs_get(&attributes, "service.name");

        snprintf(service, sizeof(service), "%s", name ?: setting("DD_SERVICE") ?: "");
        pairs_free(&attributes);
        known = true;
    }
    return *service ? service : nullptr;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

bool pairs_parse(struct pairs *pairs, const char *text)
{
    auto_free char *copy = must(strdup(text ?: ""));

    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, ",");
        char *key = trim(strsep(&value, "="));

        if (!*key && !value)
            continue;
        if (!*key || !value)
            return false;

        auto_free char *decoded = must(evhttp_uridecode(trim(value), false, nullptr));

        pairs_set(pairs, key, decoded);
    }
    return true;
}

static struct pair *find(const struct pairs *pairs, const char *key)
{
    vector_each(pair, &pairs->all) {
        if (!strcmp(pair->key, key))
            return pair;
    }
    return nullptr;
}

void pairs_set(struct pairs *pairs, const char *key, const char *value)
{
    struct pair *pair = find(pairs, key) ?: vector_push(&pairs->all);

    pair->key = pair->key ?: must(strdup(key));
    free(pair->value);
    pair->value = must(strdup(value));
}

const char *pairs_get(const struct pairs *pairs, const char *key)
{
    const struct pair *pair = find(pairs, key);

    return pair ? pair->value : nullptr;
}

void pairs_free(struct pairs *pairs)
{
    vector_each(pair, &pairs->all) {
        free(pair->key);
        free(pair->value);
    }
    vector_free(&pairs->all);
}
