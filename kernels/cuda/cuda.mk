# The CUDA half of the build, included by the Makefile. Each .cu file becomes a fatbin that akind
# embeds. CUDA_TARGETS=90 shortens the build to one card's machine code.

ifeq ($(NVCC),)

DAEMON += daemon/cuda/absent.c $(addprefix daemon/cuda/,image.c ptx.c cubin.c)
.PHONY: announce-no-cuda
all: announce-no-cuda
announce-no-cuda:
	@echo "There is no nvcc, so this build runs on the CPU only."

else

CUDA_TARGETS ?= 75 80 86 90 100 120
CUDA_BUILD ?= $(BUILD)/cuda
CUDA_INCLUDE := $(firstword $(dir $(wildcard $(dir $(realpath $(shell command -v $(NVCC))))../include/cuda.h)) /usr/include/)
KNOWN_TARGETS := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
FATBINS := $(patsubst kernels/cuda/%.cu,$(CUDA_BUILD)/%.fatbin,$(wildcard kernels/cuda/*.cu))

DAEMON += $(filter-out daemon/cuda/absent.c,$(call sources,daemon/cuda))
TEST += $(call sources,tests/cuda)
RIGGED += tests/rigged/cuda/driver.c tests/rigged/cuda/emulator.c tests/cuda/fake_driver.c
PREPROCESS += $(if $(filter-out /usr/include/,$(CUDA_INCLUDE)),-isystem $(CUDA_INCLUDE))

# Later cards, and cuda.code = ptx, compile the PTX. As on the host, nothing is fused unasked.
CODE := -gencode arch=compute_75,code=compute_75 \
        $(foreach n,$(filter $(KNOWN_TARGETS),$(CUDA_TARGETS)),-gencode arch=compute_$(n),code=sm_$(n))
NVCC_COMPILE := $(NVCC) -std=c++17 -I. -Iinclude --fmad=false --no-compress --fatbin \
                $(if $(WERROR),--Werror all-warnings) $(NVCCFLAGS)

$(CUDA_BUILD)/screen_hopper.fatbin $(CUDA_BUILD)/product_hopper.fatbin: private CODE := -gencode arch=compute_90a,code=[sm_90a,compute_90a]
# The library's files whose kernels are written once for both back ends.
EACH := $(shell grep -rl --include='*.c' '^AKIN_EACH' kernels/library | sort)
$(CUDA_BUILD)/each.fatbin: $(EACH)
$(CUDA_BUILD)/each.fatbin: private CODE += $(addprefix -include ,$(EACH))
$(CUDA_BUILD)/%.fatbin: kernels/cuda/%.cu $(CUDA_BUILD)/flags
	@echo "nvcc $<"
	@$(NVCC_COMPILE) $(CODE) -MMD -MP -MF $@.d $< -o $@

$(CUDA_BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@$(call remember,$(NVCC_COMPILE) $(CODE))

$(BUILD)/obj/daemon/cuda/builtin.o: $(FATBINS)
$(BUILD)/obj/daemon/cuda/builtin.o: EXTRA := -Wa,-I$(CUDA_BUILD)

run-test: $(BUILD)/akin-device-bench
$(BUILD)/akin-device-bench: $(call objects,$(call sources,tests/bench/cuda) $(DAEMON) client/cli/gaussian.c) $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(DAEMON_LIBS) -o $@

-include $(wildcard $(CUDA_BUILD)/*.d)

endif
