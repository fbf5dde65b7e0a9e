# The man pages, bash's completion, make install, uninstall and deb; included by the Makefile.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

SHARE := $(BUILD)/share
DATE = $(shell date -u +%F $(SOURCE_DATE_EPOCH:%=-d @%))
PACKAGING = $(foreach name,BUILD VERSION SONAME CLIENT_LIBS,$(name)=$(call quoted,$($(name))))
PLACES = $(foreach name,PREFIX LIBDIR DESTDIR,$(name)=$(call quoted,$($(name))))

.PHONY: install uninstall run-deb test-install
all: $(addprefix $(SHARE)/,akin.1 akind.8 akind.conf.5 akin.bash)

install: all
install uninstall:
	@$(PACKAGING) $(PLACES) packaging/install $@

run-deb: all
	@$(PACKAGING) packaging/deb/build

# Tests installing as a user does it, and runs the manual's examples.
# PYTEST=... passes arguments to pytest.
test-install: all python-tools
	AKIN_BUILD=$(BUILD) build/python/bin/python -m pytest tests/install tests/docs $(PYTEST)

ifeq ($(SANITIZE)$(TESTS),)
run-test: test-install
endif

# The man pages and the completion are generated from the programs' own tables and from akind.conf,
# so they cannot fall behind.
$(BUILD)/akin-describe: $(call objects,$(call sources,packaging)) $(BUILD)/obj/cli.a $(BUILD)/libakin.a
	@echo "link $@"
	@$(LINK) $^ $(CLI_LIBS) -o $@

# $(call fill,COMMAND) copies the first prerequisite, with COMMAND's output for its line @GENERATED@.
define fill
@mkdir -p $(@D)
@$(1) >$@.part
@sed -e 's/@VERSION@/$(VERSION)/' -e 's/@DATE@/$(DATE)/' -e '/@GENERATED@/{r $@.part' -e 'd}' $< >$@ && rm $@.part
endef

$(SHARE)/akin.1: packaging/manual/akin.1.in $(BUILD)/akin-describe
	$(call fill,$(BUILD)/akin-describe manual)

$(SHARE)/akin.bash: packaging/completion/akin.bash $(BUILD)/akin-describe
	$(call fill,$(BUILD)/akin-describe completion)

$(SHARE)/akind.8: packaging/manual/akind.8.in packaging/manual/roff.awk packaging/manual/help.awk $(BUILD)/akind
	$(call fill,$(BUILD)/akind --help | awk $(addprefix -f ,$(filter %.awk,$^)))

$(SHARE)/akind.conf.5: packaging/manual/akind.conf.5.in packaging/manual/roff.awk packaging/manual/config.awk \
                       config/akind.conf include/akin_types.h
	$(call fill,awk $(addprefix -f ,$(filter %.awk,$^)) config/akind.conf)
