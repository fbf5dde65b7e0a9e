# The Python tests; included by the Makefile. PYTEST=... passes arguments to pytest.

.PHONY: test-python python-tools
test-python: all python-tools
	AKIN_BUILD=$(BUILD) build/python/bin/pytest $(PYTEST)

# uv has compiled nothing, so without bytecode every Python that a test starts would do so again.
unexport PYTHONDONTWRITEBYTECODE

python-tools:
	@scripts/python-tools

# They would show a sanitizer nothing that the C tests do not, and TESTS names only those.
ifeq ($(SANITIZE)$(TESTS),)
run-test: test-python
endif
