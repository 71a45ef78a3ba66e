# OpenSSL adds 1.8 MB to a process that merely links it, so tls.c loads it when a URL needs it.
# A static build defines JITSTAT_STATIC and links TLS_PACKAGES instead.
PACKAGES += libevent_extra libprotobuf-c zlib
TLS_PACKAGES := libevent_openssl openssl
TLS_LIBRARY := $(shell objdump -p $$($(CC) -print-file-name=libevent_openssl.so) 2>/dev/null | \
	sed -n 's/^ *SONAME *//p')
COMPILE += -DTLS_LIBRARY='"$(TLS_LIBRARY)"'
LIBRARIES += -lresolv

OTLP := $(BUILD)/generated/otlp.pb-c
GENERATED += $(OTLP).h
OBJECTS += $(BUILD)/obj/$(OTLP).o
SANITIZED += $(BUILD)/sanitized/$(OTLP).o

$(OTLP).c $(OTLP).h &: user/output/export/otlp/otlp.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<
