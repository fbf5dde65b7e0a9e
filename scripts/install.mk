# make install and make uninstall, included by the Makefile. Neither touches stored collections, or
# a config file that is already there.

PREFIX ?= /usr/local
ROOT := $(DESTDIR)$(PREFIX)
UNITS := $(wildcard systemd/*.service systemd/*.socket)

.PHONY: install uninstall
install: all
	install -D -t $(ROOT)/bin $(BUILD)/akind $(BUILD)/akin
	install -D -m 644 -t $(ROOT)/lib $(BUILD)/libakin.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(ROOT)/lib/libakin.so
	install -D -m 644 -t $(ROOT)/include include/*.h
	for page in README.md docs/*.md config/akind.conf include/akin.h; do \
	    install -D -m 644 $$page $(ROOT)/share/doc/akin/$$page || exit; done
	install -D -m 644 systemd/akin.sysusers $(ROOT)/lib/sysusers.d/akin.conf
	install -D -m 644 -t $(ROOT)/lib/systemd/system $(UNITS)
	sed -i 's|/usr/local|$(PREFIX)|' $(UNITS:systemd/%=$(ROOT)/lib/systemd/system/%)
	test -e $(DESTDIR)/etc/akin/akind.conf || install -D -m 644 -t $(DESTDIR)/etc/akin config/akind.conf

uninstall:
	rm -f $(ROOT)/bin/akind $(ROOT)/bin/akin $(ROOT)/lib/sysusers.d/akin.conf
	rm -f $(ROOT)/lib/libakin.a $(ROOT)/lib/libakin.so $(ROOT)/lib/$(SONAME)
	rm -f $(addprefix $(ROOT)/,$(wildcard include/*.h)) $(UNITS:systemd/%=$(ROOT)/lib/systemd/system/%)
	rm -rf $(ROOT)/share/doc/akin
