"""What versus_torch.py times."""

from dataclasses import dataclass, replace
from pathlib import Path

from datasets import Dataset, Generated, Grown, Loaded, clusters, mostly_copies, varied_norms

M = 1_000_000


@dataclass(frozen=True)
class Line:
    k: int
    queries: int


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


def lines(k: int, *batches: int) -> tuple[Line, ...]:
    return tuple(Line(k, queries) for queries in batches)


REAL_LINES = lines(10, 1, 64, 1024) + lines(100, 1024) + lines(1000, 256)


def beside(baseline: Case, part: str) -> Case:
    """A case for the caller to vary, which is compared with akin's own time for the baseline."""
    best_ten = tuple(line for line in baseline.lines if line.k == 10)
    plain = replace(baseline, lines=best_ten, has_peer=False)
    return replace(plain, part=part, baseline=plain)


def shapes() -> list[Case]:
    usual = lines(10, 1, 64, 1024) + lines(100, 1, 1024) + lines(1000, 1, 256)
    return [
        Case("shapes", Generated(M, 768), usual),
        Case("shapes", Generated(M, 768), lines(10, 1, 1024), type="float32"),
        Case("shapes", Generated(M, 128), lines(10, 1, 1024)),
        Case("shapes", Generated(M, 1536), lines(10, 1, 1024)),
        Case("shapes", Generated(500_032, 4096), lines(10, 1, 1024)),
        Case("shapes", Generated(10 * M, 768), lines(10, 1, 128)),
        Case("shapes", Generated(9984, 768), lines(10, 1)),
    ]


def real(folder: Path) -> list[Case]:
    """Each model's rows, with further passages as queries, and with questions."""
    cases, grown = [], []
    for rows in sorted(folder.glob("*.rows.npy")):
        model = rows.name.removesuffix(".rows.npy")
        passages = Loaded(rows, folder / f"{model}.queries.npy")
        questions = Loaded(rows, folder / f"{model}.questions.npy")
        cases += [
            Case("real", passages, REAL_LINES, model),
            Case("real", questions, lines(10, 1, 1024), f"{model}, questions"),
            Case("portable", passages, lines(10, 1, 1024), model, screen="portable"),
        ]
        if passages.dim == 768:
            many = Grown(passages, 10 * M)
            grown.append(Case("grown", many, lines(10, 1, 128), f"grown from {model}"))
    if not cases:
        raise SystemExit(f"{folder} has no NAME.rows.npy: real_rows.py writes such files")
    return cases + grown[:1]


def all_cases(real_folder: Path | None, files: list[tuple[Path, Path]]) -> list[Case]:
    cases = shapes()
    usual = cases[0]
    cases = (real(real_folder) if real_folder else []) + cases
    cases += [replace(beside(usual, "metrics"), metric=m) for m in ("cosine", "l2")]
    varied = Generated(M, 768, varied_norms)
    cases.append(replace(beside(usual, "data"), data=varied, kind="norms from 0.1 to 10"))
    cases.append(replace(beside(usual, "data"), first_id=1000, kind="ids from 1000"))
    for rows, queries in files:
        data = Loaded(rows, queries)
        cases.append(Case("data", data, usual.lines, kind=rows.stem))
        alike = replace(usual, data=Generated(data.count, data.dim))
        cases.append(replace(beside(alike, "data"), data=data, kind=rows.stem))

    hard = {
        "all equal": clusters(1, 0),
        "90% copies of 4 rows": mostly_copies(4, 0.9),
        "one tight cluster": clusters(1, 1e-3),
        "4 tight clusters": clusters(4, 1e-3),
        "100 tight clusters": clusters(100, 1e-3),
    }
    for kind, make in hard.items():
        cases.append(Case("hard", Generated(M, 768, make), lines(10, 1, 1024), kind))
    cases.append(Case("portable", usual.data, lines(10, 1, 64, 1024), screen="portable"))
    large = Case("host", Generated(20 * M, 768), (Line(10, 1),))
    return [*cases, replace(beside(large, "host"), host_rows=True)]
