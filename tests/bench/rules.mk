# Programs that hold a probe in place while a benchmark times it.
BENCH_TOOLS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

.PHONY: bench-tools
bench-tools: $(BENCH_TOOLS)

$(BENCH_TOOLS): $(BUILD)/%: $(BUILD)/obj/tests/%.o $(filter-out %/user/main.o,$(OBJECTS))
	@mkdir -p $(@D)
	$(CC) $^ $(LIBRARIES) -o $@
