# `make fuzz` runs each libFuzzer target for FUZZ_SECONDS. FUZZ='elf code' picks some.
FUZZ_SECONDS ?= 30
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_% tests/fuzz/seed.c,$(wildcard tests/fuzz/*.c))
# The support has a memory and a sink of its own.
UNFUZZED := user/main.c user/cli/% user/output/% user/runtime/sink.c user/target/memory.c
FUZZED := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(FUZZ_SUPPORT) $(filter-out $(UNFUZZED),$(SOURCES)))
FUZZ_WRAP := binary_bytes binary_tail binary_string binary_find_symbols

.PHONY: fuzz

fuzz:
	tests/install-packages build test fuzz
	$(MAKE) $(JOBS) $(FUZZERS) $(BUILD)/fuzz/seed.so
	$(PYTHON) tests/fuzz/run.py $(FUZZ_SECONDS) $(FUZZ)

$(BUILD)/fuzz/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CLANG) $(COMPILE) -w -DSEED_LIBRARY='"$(BUILD)/fuzz/seed.so"' \
		$(SANITIZE) -fsanitize=fuzzer-no-link -MD -MP -c $< -o $@

$(BUILD)/fuzz/libfuzzed.a: $(FUZZED)
	rm -f $@ && $(AR) rcsT $@ $^

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/%.o $(BUILD)/fuzz/libfuzzed.a
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(FUZZ_WRAP:%=-Wl,--wrap=%) $(LIBRARIES) -o $@

$(BUILD)/fuzz/seed.so: tests/fuzz/seed.c
	@mkdir -p $(@D)
	$(CC) -O2 -fcf-protection -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,max-page-size=16 \
		$< -o $@
