"""The examples of a page: its fenced blocks, in order."""

import re
from dataclasses import dataclass

from tests.install.user import SOURCE


@dataclass
class Block:
    heading: str
    language: str
    text: str

    @property
    def needs_root(self):
        return self.language == "sh" and "sudo " in self.text


def blocks(name):
    found, heading = [], ""
    pattern = r"^#+ ([^\n]*)|^( *)```(\w*)\n(.*?)^\2```$"
    for match in re.finditer(pattern, (SOURCE / name).read_text(), re.MULTILINE | re.DOTALL):
        heading = match[1] or heading
        if not match[1]:
            found.append(Block(heading, match[3], re.sub(f"(?m)^{match[2]}", "", match[4])))
    return found


def for_root(name):
    return [block.text for block in blocks(name) if block.needs_root]


def exchanges(console):
    """Each command of a console block, with its here-document if any, and what it prints."""
    pattern = r"^\$ (.*<<'END'\n(?:.*\n)*?END\n|(?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)"
    assert console.startswith("$ ")
    return re.findall(pattern, console, re.MULTILINE)
