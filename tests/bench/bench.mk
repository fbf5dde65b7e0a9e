# make bench: akin beside its peers. It needs NumPy and msgpack, with PyTorch for a GPU and faiss-cpu
# for the CPU.

PYTHON ?= python3

.PHONY: bench bench-gpu bench-kernels bench-cpu bench-fairness
bench: $(if $(and $(NVCC),$(wildcard /dev/nvidiactl)),bench-gpu bench-kernels) bench-cpu bench-fairness
# Side by side, each would slow the other.
ifneq ($(filter bench,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

bench-gpu: all $(BUILD)/akin-device-bench
	$(PYTHON) tests/bench/versus_torch.py --build $(BUILD) --out $(BUILD)/bench --kernels $(BENCH)

bench-kernels: all
	PYTHONPATH=client/python $(PYTHON) tests/bench/kernels.py --build $(BUILD)

bench-cpu: all
	$(PYTHON) tests/bench/versus_faiss.py --build $(BUILD)

bench-fairness: all
	$(PYTHON) tests/bench/fairness.py --build $(BUILD)
