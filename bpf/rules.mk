# The BPF objects, and the skeletons that embed them.
BPF_COMPILE := -target bpf -mcpu=v3 -std=gnu23 -O2 -g -D__TARGET_ARCH_x86 -D__x86_64__ $(WARNINGS) \
	-Iinclude -idirafter /usr/include/$(shell $(CC) -print-multiarch)
GENERATED += $(BUILD)/generated/probes.skel.h $(BUILD)/generated/survey.skel.h

$(BUILD)/bpf/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_COMPILE) -MD -MP -c $< -o $@

$(BUILD)/bpf/probes.linked: $(BUILD)/bpf/hit.o $(BUILD)/bpf/lifecycle.o
$(BUILD)/bpf/survey.linked: $(BUILD)/bpf/survey.o
$(BUILD)/bpf/%.linked:
	$(BPFTOOL) gen object $@ $^

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.linked
	@mkdir -p $(@D)
	echo '/* NOLINTBEGIN */' >$@
	$(BPFTOOL) gen skeleton $< name $*_bpf >>$@
	echo '/* NOLINTEND */' >>$@
