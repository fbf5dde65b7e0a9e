# make protocol-page rewrites the reference tables of docs/protocol.md from protocol/requests.c.

.PHONY: protocol-page
all: $(BUILD)/akin-requests

$(BUILD)/akin-requests: $(call objects,scripts/requests/dump.c $(PROTOCOL))
	@echo "link $@"
	@$(LINK) $^ $(CLIENT_LIBS) -o $@

protocol-page: $(BUILD)/akin-requests python-tools
	@build/python/bin/python scripts/requests/page.py $< <docs/protocol.md >$(BUILD)/protocol.md
	@cp $(BUILD)/protocol.md docs/protocol.md
