$(BUILD)/bench/bare: $(BUILD)/obj/tests/bench/bare.o \
	$(addprefix $(BUILD)/obj/user/,probe/uprobe.o base/alloc.o base/error.o base/text.o)
	@mkdir -p $(@D)
	$(CC) $^ $(LIBRARIES) -o $@
