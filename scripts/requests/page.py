"""Copies docs/protocol.md from standard input to standard output, with fresh reference tables.

The argument is the program akin-requests. A table stands between `<!-- keys: NAME... -->` and
`<!-- end -->`. A NAME is an op, or `OP.KEY` for a map inside one, or `common`.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import msgpack

Row = dict[str, Any]


def spelt(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        is_all_ones = value > 1 << 20 and value & (value + 1) == 0
        return f"2^{value.bit_length()} − 1" if is_all_ones else f"{value:,}"
    if isinstance(value, float):
        return f"{value:g}"
    return "all" if value == "all" else f"`{value}`"


def type_of(key: Row) -> str:
    kind, least, most = str(key["type"]), key["least"], key["most"]
    if most == sys.float_info.max:
        return kind if least == -most else f"{kind}, from {spelt(least)}"
    if not most:
        return kind
    if kind == "string":
        return f"string, up to {most} bytes"
    return f"{kind}, {spelt(least)} to {spelt(most)}" if least else f"{kind}, up to {spelt(most)}"


def when_absent(key: Row, keys: dict[str, Row]) -> str:
    if key["required"]:
        return "required"
    if key["one_of"]:
        rivals = [f"`{name}`" for name, other in keys.items() if other["one_of"] == key["one_of"]]
        return "one of " + ", ".join(rivals)
    said = [] if key["default"] is None else [spelt(key["default"])]
    said += [f"with `{name}`, {spelt(value)}" for name, value in key["default_with"].items()]
    return "; ".join(said)


def table_of(keys: dict[str, Row]) -> str:
    lines = ["| Key | Type | Default | Meaning |", "| --- | --- | --- | --- |"]
    for name, key in keys.items():
        company = " or ".join(f"`{other}`" for other in key["goes_with"])
        meaning = key["help"] + (f". Only with {company}" if company else "")
        lines.append(f"| `{name}` | {type_of(key)} | {when_absent(key, keys)} | {meaning} |")
    return "\n".join(lines)


def paragraphs_of(table: Row, name: str) -> Iterator[str]:
    if name == "common":
        yield table_of(table["common"])
        return
    op_name, _, inner = name.partition(".")
    op = table["ops"][op_name]
    if inner:
        yield table_of(op["keys"][inner]["keys"])
        return
    notes = " It writes." * op["writes"] + " It has no keys." * (not op["keys"])
    yield f"**`{name}`**: {op['help']}.{notes}"
    if op["keys"]:
        yield table_of(op["keys"])


def rewritten(page: str, table: Row) -> str:
    missing = set(table["ops"])

    def fill(match: re.Match[str]) -> str:
        names = match[1].split()
        missing.difference_update(names)
        paragraphs = [each for name in names for each in paragraphs_of(table, name)]
        return "\n\n".join([f"<!-- keys: {match[1]} -->", *paragraphs, "<!-- end -->"])

    page = re.sub(r"(?s)<!-- keys: (.*?) -->.*?<!-- end -->", fill, page)
    if missing:
        sys.exit(f"name these in a `<!-- keys: -->` line of the page: {' '.join(sorted(missing))}")
    return page


if __name__ == "__main__":
    requests = msgpack.unpackb(subprocess.check_output(sys.argv[1]))
    sys.stdout.buffer.write(rewritten(sys.stdin.buffer.read().decode(), requests).encode())
