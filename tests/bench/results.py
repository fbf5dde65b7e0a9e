"""The figures of versus_torch.py, as Markdown tables."""

import math
from dataclasses import dataclass, field

from cases import Case, Line


@dataclass
class Result:
    case: Case
    line: Line
    own_ms: float
    rescored: float
    columns: float
    share: str = ""
    other_ms: float | None = None
    """The peer's, or the baseline's."""
    product_ms: float | None = None
    tf32_ms: float | None = None
    kernels_us: dict[str, float] = field(default_factory=dict)

    @property
    def ratio(self) -> float:
        return (self.other_ms or math.nan) / self.own_ms

    @property
    def label(self) -> list[str]:
        return [self.case.title, str(self.line.k), str(self.line.queries)]


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:#.3g}".rstrip(".")


def cells(result: Result) -> list[str]:
    other = figure(result.other_ms)
    other += f" ({figure(result.tf32_ms)} with TF32)" if result.tf32_ms else ""
    times = [figure(result.own_ms), other, figure(result.ratio)]
    return [
        *result.label,
        *times,
        figure(result.product_ms),
        result.share,
        f"{result.columns:.0f}",
        f"{result.rescored:.0f}",
    ]


def markdown(heading: list[str], rows: list[list[str]]) -> str:
    """Leaves out empty columns, and a first cell that repeats the one above."""
    kept = [column for column in range(len(heading)) if any(row[column] for row in rows)]
    above = [""] + [row[0] for row in rows]
    rows = [[row[0] * (row[0] != above[nth]), *row[1:]] for nth, row in enumerate(rows)]
    table = [heading, ["---"] * len(heading), *rows]
    return "".join("| " + " | ".join(row[column] for column in kept) + " |\n" for row in table)


def tables(results: list[Result]) -> str:
    parts = []
    for has_peer, other in ((True, "PyTorch"), (False, "Baseline")):
        heading = ["Rows", "k", "Queries", "akin", other, "Ratio"]
        heading += ["Product alone", "Share", "Columns", "Re-scored"]
        if rows := [cells(result) for result in results if result.case.has_peer == has_peer]:
            parts.append(markdown(heading, rows))
    if names := list(dict.fromkeys(name for result in results for name in result.kernels_us)):
        rows = [r.label + [figure(r.kernels_us.get(name)) for name in names] for r in results]
        parts.append(markdown(["Rows", "k", "Queries", *names], rows))
    return "\n".join(parts)
