/* Variables of jitstat's own environment. An empty one counts as unset. */
#pragma once

#include "base/alloc.h"

struct pair {
    char *key;
    char *value;
};

struct pairs {
    VECTOR(struct pair) all;
};

/* nullptr if it is unset. */
const char *setting(const char *name);
/* The service that the OpenTelemetry or Datadog variables name, or nullptr. */
const char *setting_service(void);

/* Adds "key=value,key=value", with percent escapes. False if it is malformed. nullptr adds none. */
bool pairs_parse(struct pairs *pairs, const char *text);
/* Copies both strings, and replaces an earlier value. */
void pairs_set(struct pairs *pairs, const char *key, const char *value);
const char *pairs_get(const struct pairs *pairs, const char *key);
void pairs_free(struct pairs *pairs);
