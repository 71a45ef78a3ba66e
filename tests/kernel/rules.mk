# `make test-kernel` runs the engine's tests and a real runtime on Debian 12's own kernel.
KERNEL_UNIT_TESTS := $(filter $(BUILD)/sanitized/tests/unit/probe/%,$(UNIT_TESTS))
KERNEL_PYTEST ?= tests/kernel

.PHONY: test-kernel

test-kernel:
	tests/install-packages build test kernel
	$(MAKE) $(JOBS) $(BUILD)/jitstat $(BUILD)/sanitized/jitstat $(KERNEL_UNIT_TESTS) $(WORKLOADS)
	tests/kernel/boot sh -c 'for test in $(KERNEL_UNIT_TESTS); do $$test || failed=1; done; \
		PYTHONPATH=tests/e2e $(PYTHON) -m pytest -c tests/e2e/pytest.ini $(KERNEL_PYTEST) && \
		[ -z "$$failed" ]'
