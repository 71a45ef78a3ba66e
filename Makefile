PREFIX ?= /usr/local
CLANG ?= clang-22
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
CFLAGS ?= -O2 -g
BUILD := build
VERSION := 0.1.0

PACKAGES := libbpf libelf json-c libevent_core libcap
WARNINGS := -Wall -Wextra -Werror
INCLUDES := -Iinclude -Iuser -isystem $(BUILD)/generated
COMPILE = -std=gnu23 -D_GNU_SOURCE -DJITSTAT_VERSION='"$(VERSION)"' $(WARNINGS) $(INCLUDES) \
	$(patsubst -I%,-isystem %,$(package_flags))
package_flags = $(eval package_flags := $(shell pkg-config --cflags $(PACKAGES)))$(package_flags)
HARDEN := -fstack-protector-strong -D_FORTIFY_SOURCE=2
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LIBRARIES = -Wl,--as-needed,-z,relro,-z,now $(shell pkg-config --libs $(PACKAGES)) -lZydis -lm -pthread

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/obj/%.o)
SANITIZED := $(SOURCES:%.c=$(BUILD)/sanitized/%.o)
GENERATED :=

ifeq ($(shell $(CC) -dumpversion | awk -F. '$$1 >= 16'),)
$(error jitstat needs GCC 16 or later, which $(CC) is not; see docs/install.md)
endif

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all install clean

all: $(BUILD)/jitstat

# A part that generates sources or needs more libraries says so in its own rules.mk.
include $(sort $(shell find bpf user packaging -name rules.mk))

$(BUILD)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(COMPILE) $(HARDEN) $(CPPFLAGS) $(CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/sanitized/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -Itests/unit $(SANITIZE) -MD -MP -c $< -o $@

$(BUILD)/jitstat: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/sanitized/jitstat: $(SANITIZED)
	$(CC) $(SANITIZE) $^ $(LIBRARIES) -o $@

install: $(BUILD)/jitstat
	install -D -m 755 $< $(DESTDIR)$(PREFIX)/bin/jitstat

clean:
	rm -rf $(BUILD)

include tests/rules.mk
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
