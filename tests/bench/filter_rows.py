"""The ids and attributes of filters.py's rows, and conditions on them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

TENANTS, LARGE_TENANTS, TAGS, DOCUMENT_ROWS, PATHS = 10_000, 100, 16, 8, 20
FIRST_TIME, SECONDS = int(np.datetime64("2026-01-01", "s").astype(int)), 28 * 86400
CHUNK_ROWS = 1 << 16

_TEXT = ("Part ######## of a page, with the words that an application would show. " * 3)[:200]
_LABELS = (
    '{"id": "chunk-########", "tenant": "tenant-####", "org": "org-##", "time": ##########, '
    '"date": "2026-01-##T##:##:##Z", "doc": "doc-#######", '
    f'"tags": ["tag-##", "tag-##", "tag-##"], "text": "{_TEXT}"}}\n'
)
_NUMBERS = "{" + ", ".join(f'"p{path}": ##' for path in range(PATHS)) + "}\n"


def fill_in(template: str, columns: list[Any]) -> bytes:
    """Repeat the template with a column's digits for each run of #. Formatting would be slow."""
    lines = np.tile(np.frombuffer(template.encode(), np.uint8), (len(columns[0]), 1))
    for run, column in zip(re.finditer("#+", template), columns, strict=True):
        rest = column.astype(np.uint32)
        for place in reversed(range(*run.span())):
            rest, digits = np.divmod(rest, 10)
            lines[:, place] = digits + ord("0")
    return bytes(lines.data)


def id_of(row: int) -> str:
    return f"chunk-{row:08}"


def row_of(id: str | int) -> int:
    return int(id.removeprefix("chunk-")) if isinstance(id, str) else id


class Attributes:
    """`columns` has every attribute as numbers, as one would keep them for PyTorch."""

    def __init__(self, count: int) -> None:
        random = np.random.default_rng(1)
        self.count = count
        self.tags = random.integers(TAGS, size=(3, count), dtype=np.int32)
        owners = random.integers(TENANTS, size=count // DOCUMENT_ROWS, dtype=np.int32)
        self.columns: dict[str, Any] = {
            "tenant": owners.repeat(DOCUMENT_ROWS),
            "org": owners.repeat(DOCUMENT_ROWS) % LARGE_TENANTS,
            "time": FIRST_TIME + random.integers(SECONDS, size=count, dtype=np.int32),
            "doc": np.arange(count, dtype=np.int32) // DOCUMENT_ROWS,
            "tags": np.bitwise_or.reduce(1 << self.tags),
        }
        for path in range(PATHS):
            self.columns[f"p{path}"] = random.integers(10, 100, count, np.int8)

    def labels(self, rows: slice) -> bytes:
        """Return JSON Lines with the application's ids and attributes."""
        number = np.arange(*rows.indices(self.count))
        tenant, org, time, doc = (self.columns[c][rows] for c in ("tenant", "org", "time", "doc"))
        age = time - FIRST_TIME
        date = [age // 86400 + 1, age // 3600 % 24, age // 60 % 60, age % 60]
        columns = [number, tenant, org, time, *date, doc, *self.tags[:, rows], *[number] * 3]
        return fill_in(_LABELS, columns)

    def numbers(self, rows: slice) -> bytes:
        """Return JSON Lines with many small numbers, and no ids."""
        return fill_in(_NUMBERS, [self.columns[f"p{path}"][rows] for path in range(PATHS)])

    def save(self, lines: Callable[[slice], bytes], path: Path) -> None:
        with path.open("wb") as file:
            for first in range(0, self.count, CHUNK_ROWS):
                file.write(lines(slice(first, first + CHUNK_ROWS)))


@dataclass(frozen=True)
class Condition:
    """A filter as akin takes it, and as an expression over columns of NumPy or PyTorch."""

    where: dict[str, Any]
    mask: Callable[[Mapping[str, Any]], Any]

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.where | other.where, lambda c: self.mask(c) & other.mask(c))


def equal(name: str, value: int) -> Condition:
    digits = {"tenant": 4, "org": 2, "doc": 7}[name]
    return Condition({name: f"{name}-{value:0{digits}}"}, lambda c: c[name] == value)


def since(time: int) -> Condition:
    return Condition({"time": {"$gte": time}}, lambda c: c["time"] >= time)


def since_date(time: int) -> Condition:
    return Condition({"date": {"$gte": f"{np.datetime64(time, 's')}Z"}}, since(time).mask)


def tagged(tag: int) -> Condition:
    return Condition({"tags": f"tag-{tag:02}"}, lambda c: c["tags"] & 1 << tag != 0)


def above(path: int, bound: float) -> Condition:
    return Condition({f"p{path}": {"$gt": bound}}, lambda c: c[f"p{path}"] > int(bound))
