# The manual, the completions, the Debian package and the static program.
MANUAL := $(addprefix $(BUILD)/manual/jitstat.,1 bash zsh)
RELEASE_DATE := 2027-01-04
DEB := $(BUILD)/jitstat_$(VERSION)_amd64.deb
ZYDIS_LIBRARY ?= $(shell $(CC) -print-file-name=libZydis.so)

.PHONY: install-manual deb static

all: $(MANUAL)
install: install-manual
deb: $(DEB)
static: $(BUILD)/static/jitstat

$(BUILD)/manual/fill: packaging/manual/fill.c $(BUILD)/obj/user/cli/table.o
	@mkdir -p $(@D)
	$(CC) $(COMPILE) -DMANUAL_DATE='"$(RELEASE_DATE)"' $(CFLAGS) $(LDFLAGS) $^ -o $@

$(BUILD)/manual/jitstat.%: packaging/manual/jitstat.%.in $(BUILD)/manual/fill
	$(BUILD)/manual/fill <$< >$@

install-manual: $(MANUAL)
	install -D -m 644 $(BUILD)/manual/jitstat.1 $(DESTDIR)$(PREFIX)/share/man/man1/jitstat.1
	install -D -m 644 $(BUILD)/manual/jitstat.bash \
		$(DESTDIR)$(PREFIX)/share/bash-completion/completions/jitstat
	install -D -m 644 $(BUILD)/manual/jitstat.zsh $(DESTDIR)$(ZSH_COMPLETIONS)/_jitstat

ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions

$(DEB): $(BUILD)/jitstat $(MANUAL) $(wildcard packaging/deb/* packaging/systemd/* docs/*.md)
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	packaging/deb/build $(BUILD)/deb $(VERSION) $@

$(BUILD)/static/zydis.s: packaging/static/relink $(ZYDIS_LIBRARY)
	@mkdir -p $(@D)
	$^ >$@

# Expanded late, since rules that are read after these add objects.
.SECONDEXPANSION:
$(BUILD)/static/jitstat: $$(OBJECTS) $(BUILD)/obj/packaging/static/names.o \
		$(BUILD)/static/zydis.s packaging/static/relink.ld
	$(CC) -static-pie -s $(CFLAGS) $(LDFLAGS) $(filter-out %.ld,$^) \
		-Wl,-T,$(filter %.ld,$^),-z,relro,-z,now,--gc-sections \
		$(shell pkg-config --static --libs $(PACKAGES)) -lm -pthread -o $@
