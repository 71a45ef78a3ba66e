#include "output/export/otlp/tls.h"

#include <dlfcn.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#define FUNCTIONS(EACH)                                 \
    EACH(ERR_get_error)                                 \
    EACH(ERR_reason_error_string)                       \
    EACH(SSL_CTX_ctrl)                                  \
    EACH(SSL_CTX_free)                                  \
    EACH(SSL_CTX_load_verify_locations)                 \
    EACH(SSL_CTX_new)                                   \
    EACH(SSL_CTX_set_default_passwd_cb_userdata)        \
    EACH(SSL_CTX_set_default_verify_paths)              \
    EACH(SSL_CTX_set_verify)                            \
    EACH(SSL_CTX_use_PrivateKey_file)                   \
    EACH(SSL_CTX_use_certificate_chain_file)            \
    EACH(SSL_ctrl)                                      \
    EACH(SSL_get0_param)                                \
    EACH(SSL_get_verify_result)                         \
    EACH(SSL_new)                                       \
    EACH(TLS_client_method)                             \
    EACH(X509_VERIFY_PARAM_set1_host)                   \
    EACH(X509_VERIFY_PARAM_set1_ip_asc)                 \
    EACH(X509_verify_cert_error_string)                 \
    EACH(bufferevent_get_openssl_error)                 \
    EACH(bufferevent_openssl_get_ssl)                   \
    EACH(bufferevent_openssl_set_allow_dirty_shutdown)  \
    EACH(bufferevent_openssl_socket_new)

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    FUNCTIONS(DECLARE)
} call;

struct tls {
    SSL_CTX *context;
};

#ifdef JITSTAT_STATIC
#define LINK(name) call.name = name;

static int load(struct error *error)
{
    (void)error;
    FUNCTIONS(LINK)
    return 0;
}
#else
#define FIND(name) found = found && (call.name = dlsym(library, #name));

/* libevent's binding brings the OpenSSL that it was built for. */
static int load(struct error *error)
{
    void *library = dlopen(TLS_LIBRARY, RTLD_NOW);
    bool found = library;

    FUNCTIONS(FIND)
    if (found)
        return 0;
    return fail(error, ENOENT, "cannot load TLS for --otlp: %s; install libevent's OpenSSL library",
                dlerror());
}
#endif

static const char *reason_of(unsigned long code)
{
    if (ERR_SYSTEM_ERROR(code))
        return strerror(ERR_GET_REASON(code));
    return call.ERR_reason_error_string(code);
}

static int unusable(const char *what, const char *path, struct error *error)
{
    return fail(error, ENOENT, "cannot use %s as the %s for --otlp: %s; give an unencrypted PEM file",
                path, what, reason_of(call.ERR_get_error()) ?: "it is not valid");
}

static int configure(SSL_CTX *context, const struct otlp_config *config, struct error *error)
{
    const char *certificate = config->client_certificate ?: config->client_key;
    const char *key = config->client_key ?: certificate;

    call.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    call.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    /* With no password at all, OpenSSL would ask the terminal for one. */
    call.SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!config->certificate)
        call.SSL_CTX_set_default_verify_paths(context);
    else if (call.SSL_CTX_load_verify_locations(context, config->certificate, NULL) != 1)
        return unusable("trusted certificate", config->certificate, error);
    if (certificate && call.SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return unusable("client certificate", certificate, error);
    if (key && call.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1)
        return unusable("client key", key, error);
    return 0;
}

int tls_open(const struct otlp_config *config, struct tls **tls, struct error *error)
{
    int result = load(error);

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
        must(call.X509_VERIFY_PARAM_set1_host(checks, host, 0) == 1 ? checks : NULL);
        call.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                      (char *)host);
    }

    struct bufferevent *stream = must(call.bufferevent_openssl_socket_new(
        loop, -1, session, BUFFEREVENT_SSL_CONNECTING,
        BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));

    call.bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
    return stream;
}

const char *tls_failure(struct bufferevent *stream)
{
    long verdict = call.SSL_get_verify_result(call.bufferevent_openssl_get_ssl(stream));
    const char *reason = NULL;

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
