# The CUDA half of the build, included by the Makefile. Each .cu file becomes a fatbin that akind
# embeds. CUDA_TARGETS=90 shortens the build to one card's machine code.

OLDEST_CUDA := 12
NO_CUDA := There is no nvcc
CUDA_RELEASE := $(if $(NVCC),$(shell $(NVCC) --version | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p'))
CUDA_MAJOR := $(basename $(CUDA_RELEASE))
TOO_OLD := $(if $(CUDA_MAJOR),$(shell [ $(CUDA_MAJOR) -ge $(OLDEST_CUDA) ] || echo yes))
ifneq ($(TOO_OLD),)
NO_CUDA := $(NVCC) is of CUDA $(CUDA_RELEASE), but akin needs $(OLDEST_CUDA).0 or newer
endif

ifeq ($(if $(TOO_OLD),,$(NVCC)),)

DAEMON += $(addprefix daemon/backends/cuda/,absent.c type.c image.c ptx.c)
.PHONY: announce-no-cuda
all: announce-no-cuda
announce-no-cuda:
	@echo "$(NO_CUDA), so this build runs on the CPU only."

else

CUDA_TARGETS ?= 75 80 86 90 100 120
CUDA_BUILD ?= $(BUILD)/cuda
CUDA_ROOT := $(dir $(realpath $(shell command -v $(NVCC))))..
CUDA_INCLUDE := $(firstword $(dir $(wildcard $(CUDA_ROOT)/include/cuda.h $(CUDA_ROOT)/targets/*/include/cuda.h)) /usr/include/)
KNOWN_TARGETS := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
FATBINS := $(patsubst kernels/cuda/%.cu,$(CUDA_BUILD)/%.fatbin,$(wildcard kernels/cuda/*.cu))

DAEMON += $(filter-out daemon/backends/cuda/absent.c,$(call sources,daemon/backends/cuda))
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
EACH := $(shell grep -rl --include='*.c' '^AKIN_EACH' kernels/tensor | sort)
$(CUDA_BUILD)/each.fatbin: $(EACH)
$(CUDA_BUILD)/each.fatbin: private CODE += $(addprefix -include ,$(EACH))
$(CUDA_BUILD)/%.fatbin: kernels/cuda/%.cu $(CUDA_BUILD)/flags
	@echo "nvcc $<"
	@$(NVCC_COMPILE) $(CODE) -MMD -MP -MF $@.d $< -o $@

.PHONY: fatbins
fatbins: $(FATBINS)

$(CUDA_BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@$(call remember,$(CUDA_RELEASE) $(NVCC_COMPILE) $(CODE))

$(BUILD)/obj/daemon/backends/cuda/module.o: $(FATBINS)
$(BUILD)/obj/daemon/backends/cuda/module.o: EXTRA := -Wa,-I$(CUDA_BUILD)

run-test: $(BUILD)/akin-device-bench
$(BUILD)/akin-device-bench: $(call objects,$(call sources,tests/bench/cuda) $(DAEMON) client/cli/gaussian.c) $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(DAEMON_LIBS) $(CLIENT_LIBS) -o $@

-include $(wildcard $(CUDA_BUILD)/*.d)

endif
