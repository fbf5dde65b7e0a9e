# make bench: akin beside its peers. It needs NumPy and msgpack, with PyTorch for a GPU and faiss-cpu
# for the CPU. REAL=FOLDER names rows that real_rows.py has written. Without it they are made once,
# which needs sentence-transformers and Debian's dict-gcide and wordnet-base.

PYTHON ?= python3
REAL = $(BUILD)/real-rows

.PHONY: bench bench-gpu bench-kernels bench-cpu bench-fairness
bench: $(if $(and $(NVCC),$(wildcard /dev/nvidiactl)),bench-gpu bench-kernels) bench-cpu bench-fairness
# Side by side, each would slow the other.
ifneq ($(filter bench,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# The folder gets its name only when it is complete.
$(BUILD)/real-rows:
	$(PYTHON) tests/bench/real_rows.py $@.part
	mv $@.part $@

bench-gpu: all $(BUILD)/akin-device-bench $(REAL)
	$(PYTHON) tests/bench/versus_torch.py --build $(BUILD) --out $(BUILD)/bench --kernels \
	    $(addprefix --real ,$(REAL)) $(BENCH)

bench-kernels: all
	PYTHONPATH=client/python $(PYTHON) tests/bench/kernels.py --build $(BUILD)

bench-cpu: all
	$(PYTHON) tests/bench/versus_faiss.py --build $(BUILD)

bench-fairness: all
	$(PYTHON) tests/bench/fairness.py --build $(BUILD)
