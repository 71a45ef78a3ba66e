/* OpenSSL adds 1.8 MB to a process that merely links it, so it is called through this table. */
#pragma once

#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/error.h"

#define OPENSSL_FUNCTIONS(EACH)                        \
    EACH(ERR_get_error)                                \
    EACH(ERR_reason_error_string)                      \
    EACH(SSL_CTX_ctrl)                                 \
    EACH(SSL_CTX_free)                                 \
    EACH(SSL_CTX_load_verify_locations)                \
    EACH(SSL_CTX_new)                                  \
    EACH(SSL_CTX_set_default_passwd_cb_userdata)       \
    EACH(SSL_CTX_set_default_verify_paths)             \
    EACH(SSL_CTX_set_verify)                           \
    EACH(SSL_CTX_use_PrivateKey_file)                  \
    EACH(SSL_CTX_use_certificate_chain_file)           \
    EACH(SSL_ctrl)                                     \
    EACH(SSL_get0_param)                               \
    EACH(SSL_get_verify_result)                        \
    EACH(SSL_new)                                      \
    EACH(TLS_client_method)                            \
    EACH(X509_VERIFY_PARAM_set1_host)                  \
    EACH(X509_VERIFY_PARAM_set1_ip_asc)                \
    EACH(X509_verify_cert_error_string)                \
    EACH(bufferevent_get_openssl_error)                \
    EACH(bufferevent_openssl_get_ssl)                  \
    EACH(bufferevent_openssl_set_allow_dirty_shutdown) \
    EACH(bufferevent_openssl_socket_new)

#define OPENSSL_POINTER(name) typeof(name) *(name);

struct openssl {
    OPENSSL_FUNCTIONS(OPENSSL_POINTER)
};

int openssl_load(struct openssl *table, struct error *error);
