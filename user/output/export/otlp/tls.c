#include "output/export/otlp/tls.h"

#include <errno.h>
#include <string.h>

#include "output/export/otlp/openssl.h"

static struct openssl call;

struct tls {
    SSL_CTX *context;
};

static const char *reason_of(unsigned long code)
{
    if (ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return call.ERR_reason_error_string(code);
}

static int unusable(const char *what, const char *path, struct error *error)
{
    return fail(error, ENOENT,
                "cannot use %s as the %s for --otlp: %s; give an unencrypted PEM file", path, what,
                reason_of(call.ERR_get_error()) ?: "it is not valid");
}

static int configure(SSL_CTX *context, const struct otlp_config *config, struct error *error)
{
    const char *certificate = config->client_certificate ?: config->client_key;
    const char *key = config->client_key ?: certificate;

    call.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, nullptr);
    call.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    /* With no password at all, OpenSSL would ask the terminal for one. */
    call.SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!config->certificate)
        call.SSL_CTX_set_default_verify_paths(context);
    else if (call.SSL_CTX_load_verify_locations(context, config->certificate, nullptr) != 1)
        return unusable("trusted certificate", config->certificate, error);
    if (certificate && call.SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return unusable("client certificate", certificate, error);
    if (key && call.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        return unusable("client key", key, error);
    return 0;
}

int tls_open(const struct otlp_config *config, struct tls **tls, struct error *error)
{
    int result = openssl_load(&call, error);

    if (result < 0)
        return result;

    SSL_CTX *context = call.SSL_CTX_new(call.TLS_client_method());

    if (!context)
        return fail(error, EIO, "cannot set up TLS for --otlp: %s; check OpenSSL's configuration",
                    reason_of(call.ERR_get_error()) ?: "OpenSSL gave no reason");
    result = configure(context, config, error);
    if (result < 0) {
        call.SSL_CTX_free(context);
        return result;
    }
    *tls = alloc_new(struct tls);
    (*tls)->context = context;
    return 0;
}

struct bufferevent *tls_stream(struct tls *tls, struct event_base *loop, const char *host)
{
    SSL *session = must(call.SSL_new(tls->context));
    X509_VERIFY_PARAM *checks = call.SSL_get0_param(session);

    /* A name is also announced to the server; an address must not be. */
    if (call.X509_VERIFY_PARAM_set1_ip_asc(checks, host) != 1) {
        must(call.X509_VERIFY_PARAM_set1_host(checks, host, 0) == 1 ? checks : nullptr);
        call.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                      (char *)host);
    }

    struct bufferevent *stream =
        must(call.bufferevent_openssl_socket_new(loop, -1, session, BUFFEREVENT_SSL_CONNECTING,
                                                 BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));

    call.bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    return stream;
}

const char *tls_failure(struct bufferevent *stream)
{
    long verdict = call.SSL_get_verify_result(call.bufferevent_openssl_get_ssl(stream));
    const char *reason = nullptr;

    if (verdict != X509_V_OK)
        return call.X509_verify_cert_error_string(verdict);
    for (unsigned long code; (code = call.bufferevent_get_openssl_error(stream));) {
        if (ERR_GET_LIB(code) == ERR_LIB_SSL)
            reason = call.ERR_reason_error_string(code) ?: reason;
    }
    return reason;
}

void tls_close(struct tls *tls)
{
    if (tls)
        call.SSL_CTX_free(tls->context);
    free(tls);
}
