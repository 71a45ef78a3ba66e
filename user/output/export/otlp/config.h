/* What --otlp and the OTEL_* variables ask for. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "output/export/peer.h"
#include "output/export/setting.h"

struct otlp_config {
    struct endpoint endpoint;
    char *authority;      /* host and port: the only part of the URL that may be printed */
    char *target;         /* path and query */
    struct pairs headers; /* never printed */
    uint64_t timeout;
    bool gzip;

    bool tls;
    const char *certificate; /* these three are paths, or nullptr */
    const char *client_certificate;
    const char *client_key;

    uint64_t interval; /* the least time between pushes */
    bool deltas;
    bool exponential;
    struct pairs attributes; /* of every resource; always has host.name */
};

/* `url` is "" if the variables are to give it. Call otlp_config_free() either way. */
int otlp_config_read(const char *url, struct otlp_config *config, struct error *error);
void otlp_config_free(struct otlp_config *config);
