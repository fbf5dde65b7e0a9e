# make bench: akin beside its peers. It needs NumPy and msgpack, with PyTorch for a GPU, and
# faiss-cpu and threadpoolctl for the CPU. REAL=FOLDER names rows that real_rows.py has written.
# Without it, bench-gpu makes them once, which needs sentence-transformers and Debian's dict-gcide
# and wordnet-base. An empty REAL= leaves them out. FILTERS=... passes options to filters.py.

PYTHON ?= python3
GPU_REAL = $(if $(filter undefined,$(origin REAL)),$(BUILD)/real-rows,$(REAL))

.PHONY: bench bench-gpu bench-kernels bench-cpu bench-fairness bench-filters
bench: $(if $(and $(NVCC),$(wildcard /dev/nvidiactl)),bench-gpu bench-kernels) bench-cpu bench-fairness bench-filters
# Side by side, each would slow the other.
ifneq ($(filter bench,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# The folder gets its name only when it is complete.
$(BUILD)/real-rows:
	$(PYTHON) tests/bench/real_rows.py $@.part
	mv $@.part $@

bench-gpu: all $(BUILD)/akin-device-bench $(GPU_REAL)
	$(PYTHON) tests/bench/versus_torch.py --build $(BUILD) --out $(BUILD)/bench --kernels \
	    $(addprefix --real ,$(GPU_REAL)) $(BENCH)

bench-kernels: all
	PYTHONPATH=client/python $(PYTHON) tests/bench/kernels.py --build $(BUILD)

bench-cpu: all
	$(PYTHON) tests/bench/versus_faiss.py --build $(BUILD) $(if $(REAL),--real $(REAL))

bench-fairness: all
	$(PYTHON) tests/bench/fairness.py --build $(BUILD)

bench-filters: all
	PYTHONPATH=client/python $(PYTHON) tests/bench/filters.py --build $(BUILD) \
	    $(if $(REAL),--real $(REAL)) $(FILTERS)
