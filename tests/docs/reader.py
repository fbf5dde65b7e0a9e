"""Follows a page as its reader would. A block that nothing knows how to run is a failure."""

import sys

from tests.docs.page import blocks, exchanges


class Reader:
    """Runs sh and python blocks; console blocks too, and compares what they print. A text block is
    what the one before it printed. A C program becomes example.c. A daemon must start with the
    settings of an ini block.

    tests/install/test_system.py runs the blocks that have sudo, on the pages that may have some."""

    def __init__(self, user):
        self.user = user
        self.printed = None
        self.interpreter = sys.executable

    def follow(self, name, **handlers):
        """`handlers` has functions for this page's other languages; `plain` for none."""
        for block in blocks(name):
            language = block.language or "plain"
            handler = handlers.get(language) or getattr(self, language, None)
            assert handler, f"nothing runs the {language} block under {block.heading!r} in {name}"
            if block.needs_root:
                assert name in ("README.md", "docs/install.md", "docs/service.md")
            else:
                handler(block)

    def sh(self, block):
        self.printed = self.user.run(block.text)

    def console(self, block):
        for command, expected in exchanges(block.text):
            result = self.user.attempt(command)
            assert result.returncode == 0, f"{command}{result.stderr}"
            # A page may show a command's messages, or leave them out.
            assert expected in (result.stdout, result.stderr + result.stdout), (command, result)

    def python(self, block):
        (self.user.home / "example.py").write_text(block.text)
        self.printed = self.user.run(f"'{self.interpreter}' example.py")

    def c(self, block):
        assert "int main(" in block.text
        (self.user.home / "example.c").write_text(block.text)
        self.user.run(
            "cc -Wall -Wextra -Werror -fsyntax-only example.c $(pkg-config --cflags akin)"
        )

    def ini(self, block):
        (self.user.home / "example.conf").write_text(block.text)
        self.user.run(
            "akind --config example.conf --backend cpu --socket ini.sock --data-dir ini-data &\n"
            "akin --socket ini.sock status --wait 30; kill $!; wait $!"
        )

    def text(self, block):
        assert self.printed == block.text
