# Tests, the demo, the benchmark and the linters. Only `test`, `demo` and `bench` install anything.
PYTHON ?= /usr/bin/python3
JOBS := -j$(shell nproc)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/sanitized/%,$(sort $(shell find tests/unit -name 'test_*.c')))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/sanitized/%.o,\
	$(shell find tests/unit -name '*.c' ! -name 'test_*'))
WORKLOADS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/workloads/native/*.c))
C_FILES := $(sort $(shell find bpf include packaging user tests -name '*.[ch]'))
TIDIED := $(SOURCES:%=$(BUILD)/tidy/%.ok)

.PHONY: test test-programs test-unit test-e2e demo bench lint format

test:
	tests/install-packages build test
	$(MAKE) $(JOBS) test-programs
	$(MAKE) test-unit
	$(MAKE) test-e2e

test-programs: $(BUILD)/jitstat $(BUILD)/sanitized/jitstat $(UNIT_TESTS) $(WORKLOADS)

test-unit: $(UNIT_TESTS) $(WORKLOADS)
	@set -e; for test in $(UNIT_TESTS); do timeout 300 $$test; done

test-e2e: $(BUILD)/jitstat $(BUILD)/sanitized/jitstat $(WORKLOADS)
	$(PYTHON) -m pytest tests/e2e $(PYTEST_FLAGS)

demo:
	tests/install-packages build demo
	$(MAKE) $(JOBS) all
	tests/workloads/demo

bench:
	tests/install-packages build test bench
	$(MAKE) $(JOBS) all $(WORKLOADS) bench-tools
	$(PYTHON) tests/bench/run.py $(BENCH)

$(BUILD)/sanitized/libunit.a: $(filter-out %/user/main.o,$(SANITIZED)) $(UNIT_SUPPORT)
	rm -f $@ && $(AR) rcsT $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/sanitized/libunit.a
	$(CC) $(SANITIZE) $^ $(LIBRARIES) -lcmocka -o $@

$(BUILD)/workloads/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu23 -D_GNU_SOURCE $(WARNINGS) -O2 -fcf-protection $< -pthread -o $@

$(BUILD)/tidy/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy | $(GENERATED)
	clang-tidy-22 --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_COMPILE),$(COMPILE))
	@mkdir -p $(@D) && touch $@

lint: $(TIDIED) $(patsubst %,$(BUILD)/tidy/%.ok,$(wildcard bpf/*.c))
	clang-format-22 --dry-run --Werror $(C_FILES)
	$(PYTHON) -m flake8 tests
	shellcheck $$(grep -rlE '^#!/bin/(ba)?sh' .ci packaging tests)
	for file in $$(find tests -name '*.rb'); do ruby -wc $$file >/dev/null || exit 1; done

format:
	clang-format-22 -i $(C_FILES)

.PHONY: test-matrix soak
test-matrix:
	$(MAKE) test-e2e PYTEST_FLAGS='-m matrix'

soak:
	$(MAKE) test-e2e PYTEST_FLAGS='-m soak -s'

include $(wildcard tests/*/rules.mk)
