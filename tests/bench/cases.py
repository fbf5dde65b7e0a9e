"""What versus_torch.py times, and what is expected of each line."""

from dataclasses import dataclass, replace
from pathlib import Path

from datasets import Dataset, Generated, Loaded, clusters, varied_norms

M = 1_000_000


@dataclass(frozen=True)
class Line:
    k: int
    queries: int
    target: float | None = None
    """The least speed, as a multiple of the peer's or, if the case has one, of its baseline's."""


@dataclass(frozen=True)
class Case:
    part: str
    data: Dataset
    lines: tuple[Line, ...]
    kind: str = "Gaussian"
    type: str = "float16"
    metric: str = "dot"
    host_rows: bool = False
    first_id: int = 0
    """Unless ids count from 0, the daemon has to look up each hit's."""
    screen: str = "auto"
    has_peer: bool = True
    baseline: "Case | None" = None

    @property
    def title(self) -> str:
        count = self.data.count
        rows = f"{count / M:.3g}M" if count >= M else f"{count / 1000:.3g}k"
        words = [f"{rows} × {self.data.dim} {self.type.replace('loat', '')}"]
        words += [self.kind] * (self.kind != "Gaussian") + [self.metric] * (self.metric != "dot")
        words += ["rows on the host"] * self.host_rows
        return ", ".join(words + [f"{self.screen} screen"] * (self.screen != "auto"))


def lines(k: int, targets: dict[int, float]) -> tuple[Line, ...]:
    return tuple(Line(k, queries, target) for queries, target in targets.items())


def beside(baseline: Case, part: str, slowdown: float) -> Case:
    """A case that may take `slowdown` times as long as the baseline, for the caller to vary."""
    bare = tuple(replace(line, target=None) for line in baseline.lines if line.k == 10)
    return replace(
        baseline,
        part=part,
        lines=tuple(replace(line, target=1 / slowdown) for line in bare),
        has_peer=False,
        baseline=replace(baseline, lines=bare, has_peer=False),
    )


def shapes() -> list[Case]:
    usual = lines(10, {1: 2.0, 64: 2.5, 1024: 2.3})
    large_k = lines(100, {1: 1.8, 1024: 2.0}) + lines(1000, {1: 1.3, 256: 1.3})
    return [
        Case("shapes", Generated(M, 768), usual + large_k),
        Case("shapes", Generated(M, 768), lines(10, {1: 3, 1024: 15}), type="float32"),
        Case("shapes", Generated(M, 128), lines(10, {1: 2.5, 1024: 3.0})),
        Case("shapes", Generated(M, 1536), lines(10, {1: 1.9, 1024: 1.8})),
        Case("shapes", Generated(500_032, 4096), lines(10, {1: 1.8, 1024: 1.4})),
        Case("shapes", Generated(10 * M, 768), lines(10, {1: 1.9, 128: 2.5})),
        Case("shapes", Generated(9984, 768), lines(10, {1: 1.5})),
    ]


def all_cases(files: list[tuple[Path, Path]]) -> list[Case]:
    cases = shapes()
    usual = cases[0]
    cases += [replace(beside(usual, "metrics", 1.15), metric=m) for m in ("cosine", "l2")]
    varied = Generated(M, 768, varied_norms)
    cases.append(replace(beside(usual, "data", 1.25), data=varied, kind="norms from 0.1 to 10"))
    own_ids = replace(beside(usual, "data", 1), first_id=1000, kind="ids from 1000")
    cases.append(replace(own_ids, lines=tuple(Line(x.k, x.queries) for x in own_ids.lines)))
    for rows, queries in files:
        data = Loaded(rows, queries)
        alike = replace(usual, data=Generated(data.count, data.dim))
        cases.append(replace(beside(alike, "data", 1.25), data=data, kind=rows.stem))

    hard = {
        "all equal": clusters(1, 0),
        "nearly equal": clusters(1, 1e-3),
        "4 tight clusters": clusters(4, 1e-3),
        "100 tight clusters": clusters(100, 1e-3),
    }
    bearable = lines(10, {1: 1 / 3, 1024: 1 / 25})
    cases += [Case("hard", Generated(M, 768, make), bearable, kind) for kind, make in hard.items()]
    portable = lines(10, dict.fromkeys((1, 64, 1024), 1.3))
    cases.append(Case("portable", usual.data, portable, screen="portable"))
    large = Case("host", Generated(20 * M, 768), (Line(10, 1),))
    return [*cases, replace(beside(large, "host", 1.2), host_rows=True)]
