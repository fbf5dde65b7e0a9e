"""The figures of versus_torch.py, as Markdown tables and as a chart."""

import math
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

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


def chart(results: list[Result], title: str) -> str:
    """An SVG with a bar for each ratio, on a logarithmic scale. Ratios below 1 are orange."""
    left, octave, top, pitch = 270, 100, 50, 20
    octaves = math.ceil(math.log2(max(2, *(result.ratio for result in results))))
    lowest = math.floor(math.log2(min(1, *(result.ratio for result in results))))
    width, bottom = left + (octaves - lowest) * octave + 50, top + len(results) * pitch

    def x_of(ratio: float) -> float:
        return round(left + octave * (math.log2(ratio) - lowest), 1)

    def text(x: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    shapes = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 30}"'
        ' font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(width / 2, 25, title, "middle"),
    ]
    for ratio in (2**power for power in range(lowest, octaves + 1)):
        shapes.append(f'<path d="M{x_of(ratio)} {top}V{bottom}" stroke="#ccc"/>')
        shapes.append(text(x_of(ratio), bottom + 16, f"{ratio}×", "middle"))
    for nth, result in enumerate(results):
        y, line = top + nth * pitch, result.line
        end = x_of(result.ratio)
        colour = "#d9903d" if result.ratio < 1 else "#3d78b8"
        label = f"{result.case.title}, k = {line.k}, batch {line.queries}"
        shapes += [
            text(left - 8, y + 14, label, "end"),
            f'<path d="M{x_of(1)} {y + 10}H{end}" stroke="{colour}" stroke-width="14"/>',
            text(max(end, x_of(1)) + 6, y + 14, figure(result.ratio), "start"),
        ]
    return "\n".join([*shapes, "</svg>\n"])
