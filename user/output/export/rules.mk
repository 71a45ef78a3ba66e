PACKAGES += libevent_extra libprotobuf-c zlib
# The sanitizer stands in for its b64_ntop, which would make the library look unneeded.
LIBRARIES += -Wl,--push-state,--no-as-needed -lresolv -Wl,--pop-state

# OpenSSL is loaded when a URL needs it. Only the static program links it.
TLS_LIBRARY := $(shell objdump -p $$($(CC) -print-file-name=libevent_openssl.so) 2>/dev/null | \
	sed -n 's/^ *SONAME *//p')
COMPILE += -DTLS_LIBRARY='"$(TLS_LIBRARY)"'

$(BUILD)/static/jitstat: $(BUILD)/static/openssl.o $(shell $(CC) -print-file-name=libresolv.a)
$(BUILD)/static/jitstat: private PACKAGES += libevent_openssl openssl

$(BUILD)/static/openssl.o: user/output/export/otlp/openssl.c
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -DJITSTAT_STATIC $(HARDEN) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

OTLP := $(BUILD)/generated/otlp.pb-c
GENERATED += $(OTLP).h
OBJECTS += $(BUILD)/obj/$(OTLP).o
SANITIZED += $(BUILD)/sanitized/$(OTLP).o
$(BUILD)/static/jitstat: $(BUILD)/obj/$(OTLP).o

$(OTLP).c $(OTLP).h &: user/output/export/otlp/otlp.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<
