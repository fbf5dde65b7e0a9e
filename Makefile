# make          builds akind, akin, libakin and their man pages into build/, and installs nothing
# make test     runs the tests; TESTS=... passes arguments to the runner
# make demo     searches Fashion-MNIST with a private daemon
# make install  installs under PREFIX (/usr/local), with systemd's units; there is an uninstall too
# make deb      packs the same for Debian and Ubuntu, as build/akin_VERSION_ARCHITECTURE.deb
# make fuzz     runs each libFuzzer target for FUZZ_SECONDS, with clang
# make lint     checks formatting and runs the linters
# make format   formats every source file
#
# SANITIZE=address,undefined   builds with those sanitizers (give it its own BUILD folder)
# WERROR=1                     makes warnings errors
# NVCC=                        builds for the CPU alone, as happens when there is no nvcc

BUILD ?= build
CFLAGS ?= -O2 -g
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
JOBS ?= $(shell nproc)
# Many tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= $(shell expr $(JOBS) + 2)
VERSION := $(shell sed -n 's/.*define AKIN_VERSION "\(.*\)"/\1/p' include/akin_types.h)
SONAME := libakin.so.0

# These goals take the last build's settings. Otherwise `sudo make install`, which sees another
# PATH and environment, would quietly install another build, perhaps one without CUDA.
SETTINGS := CC CFLAGS CPPFLAGS LDFLAGS WERROR SANITIZE NVCC NVCCFLAGS CUDA_TARGETS CUDA_BUILD
ifneq ($(filter install deb run-deb,$(MAKECMDGOALS)),)
-include $(BUILD)/settings.mk
endif

packages = $(shell pkg-config $(1) $(2) 2>/dev/null)
MSGPACK := $(if $(call packages,--modversion,msgpack-c),msgpack-c,msgpack)
DAEMON_LIBS := $(call packages,--libs,$(MSGPACK) libuv inih sqlite3 libxxhash libsystemd libpcre2-8) -pthread -ldl -lm
CLIENT_LIBS := $(call packages,--libs,$(MSGPACK) jansson)
CLI_LIBS := $(call packages,--libs,$(MSGPACK) jansson libxxhash zlib libzip) -pthread -lm

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wvla \
            -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
PREPROCESS := -D_GNU_SOURCE -I. -Iinclude $(call packages,--cflags,$(MSGPACK) libuv inih sqlite3 libxxhash libsystemd libpcre2-8 libzip jansson) $(CPPFLAGS)
# Scores are defined to the bit, so the compiler may not fuse a multiplication into an addition.
COMPILE = $(CC) -std=c11 $(PREPROCESS) $(WARNINGS) $(CFLAGS) $(SANITIZERS) -ffp-contract=off -fopenmp-simd -Wno-pass-failed \
          -fPIC -fvisibility=hidden
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS)

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
remember = echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@
quoted = '$(subst ','\'',$(1))'
assignment = $(if $(filter undefined,$(origin $(1))),,$(call quoted,$(1) := $(subst $$,$$$$,$($(1)))))
print_settings = printf '%s\n' $(foreach name,$(SETTINGS),$(call assignment,$(name)))
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

PROTOCOL := $(call sources,protocol)
LIBRARY := $(call sources,client/lib client/json) $(PROTOCOL)
CLI := $(call sources,client/cli)
DEMO := $(call sources,examples/demo)
DAEMON := $(filter-out daemon/main.c daemon/backends/cuda/%,$(call sources,daemon kernels/cpu kernels/tensor))
TEST := $(call sources,tests/support tests/model tests/unit tests/system)
RIGGED := tests/rigged/allocations.c
WRAPPED := malloc calloc realloc reallocarray strdup strndup mmap open_memstream pthread_create \
           msgpack_zone_new akin_free_list_take_zeroed akin_driver_load

.PHONY: all programs test demo deb run-test run-demo check-syntax lint format clean libraries FORCE
all: programs
programs: $(BUILD)/akind $(BUILD)/akin $(BUILD)/libakin.a $(BUILD)/libakin.so

include kernels/cuda/cuda.mk

$(BUILD)/akind: $(call objects,daemon/main.c $(DAEMON) $(PROTOCOL))
	@echo "link $@"
	@$(LINK) $^ $(DAEMON_LIBS) -o $@

$(BUILD)/libakin.a: $(call objects,$(LIBRARY))
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libakin.so: $(call objects,$(LIBRARY))
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME) $^ $(CLIENT_LIBS) -o $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

$(BUILD)/akin: $(call objects,$(CLI)) $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(CLI_LIBS) -o $@

# The demo, the tests and the man page borrow from the command line, all but its main().
$(BUILD)/obj/cli.a: $(call objects,$(filter-out client/cli/main.c,$(CLI)))
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/akin-demo: $(call objects,$(DEMO)) $(BUILD)/obj/cli.a $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(CLI_LIBS) -o $@

$(BUILD)/akin-tests: $(call objects,$(TEST) $(DAEMON)) $(BUILD)/obj/cli.a $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(DAEMON_LIBS) $(call packages,--libs,check jansson zlib libzip) -o $@

# akind-rigged is akind with allocations and driver calls that fail when a test says so.
$(BUILD)/akind-rigged: $(call objects,daemon/main.c $(RIGGED) $(DAEMON) $(PROTOCOL))
	@echo "link $@"
	@$(LINK) $^ $(WRAPPED:%=-Wl,--wrap=%) $(DAEMON_LIBS) -o $@

$(BUILD)/obj/kernels/cpu/%.o: EXTRA := -O3
# A kernel's table leaves out what is zero.
$(BUILD)/obj/kernels/tensor/builtin/%.o: EXTRA := -Wno-missing-field-initializers
# The oracle and its data are no part of akin, and would take most of a sanitized run.
$(call objects,tests/support/oracle tests/support/hard_data): EXTRA := -O3 -fno-sanitize=all
$(BUILD)/obj/%.o: %.c $(BUILD)/flags | libraries
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(COMPILE) $(EXTRA) -MMD -MP -c $< -o $@

# This file holds the flags of the last build, so that other flags rebuild everything.
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@$(call remember,$(COMPILE) $(LDFLAGS))
	@$(print_settings) | cmp -s - $(BUILD)/settings.mk || $(print_settings) >$(BUILD)/settings.mk

libraries:
	@scripts/packages --check build

# These goals go through a second make, which sees the packages that the first has installed.
test demo deb:
	@scripts/packages $@
	@$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) run-$@

run-test: all $(BUILD)/akin-tests $(BUILD)/akind-rigged $(BUILD)/akin-demo
	$(BUILD)/akin-tests --jobs $(TEST_JOBS) $(TESTS)

run-demo: all $(BUILD)/akin-demo
	@$(BUILD)/akin-demo

include scripts/install.mk scripts/requests/requests.mk tests/fuzz/fuzz.mk tests/bench/bench.mk
-include client/python/python.mk

# Compiles FILES without output, with the folders of HEADERS ahead of the system's.
check-syntax:
	@printf '%s\n' $(FILES) | xargs -P $(JOBS) -n 8 $(COMPILE) $(HEADERS:%=-isystem %) -fsyntax-only

lint:
	@BUILD=$(BUILD) scripts/lint $(PREPROCESS)

format:
	@BUILD=$(BUILD) scripts/lint --format

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
