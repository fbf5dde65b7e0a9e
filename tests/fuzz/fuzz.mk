# The libFuzzer targets, included by the Makefile. They get a build of their own, with clang.

FUZZ_SECONDS ?= 10
DAEMON_FUZZERS := frames requests costs filters modules
FUZZERS := $(DAEMON_FUZZERS) files

.PHONY: fuzz fuzzers
fuzz:
	@scripts/packages fuzz
	@$(MAKE) --no-print-directory -s -j$(JOBS) fuzzers BUILD=$(BUILD)/fuzz CC=clang NVCC= WERROR= \
	    CFLAGS='-O1 -g1' SANITIZE=fuzzer-no-link,address,undefined >/dev/null
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

fuzzers: $(FUZZERS:%=$(BUILD)/fuzz-%)
$(DAEMON_FUZZERS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(call objects,tests/fuzz/%.c tests/fuzz/service.c client/json/scan.c $(DAEMON) $(PROTOCOL))
	@$(LINK) -fsanitize=fuzzer $^ $(DAEMON_LIBS) $(CLIENT_LIBS) -o $@
$(BUILD)/fuzz-files: $(call objects,tests/fuzz/files.c $(call sources,client/cli/read client/json) client/lib/value.c $(PROTOCOL))
	@$(LINK) -fsanitize=fuzzer $^ $(CLI_LIBS) -o $@
