/* Verified TLS for a client. OpenSSL is loaded only when this is first used. */
#pragma once

#include "output/export/otlp/config.h"

struct bufferevent;
struct tls;

int tls_open(const struct otlp_config *config, struct tls **tls, struct error *error);
/* A stream, not yet connected, that accepts only a certificate for `host`. */
struct bufferevent *tls_stream(struct tls *tls, struct event_base *loop, const char *host);
/* Why such a stream failed, or nullptr if TLS was not the cause. */
const char *tls_failure(struct bufferevent *stream);
void tls_close(struct tls *tls);
