#!/usr/bin/env python3
"""Time akin through its socket beside PyTorch in process, on the same card, rows and queries.

Both sides take float32 queries from pinned host memory and leave ids and scores in host memory.
Rows are float16 and scored by inner product. akin's answers are checked against float64.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from programs import Akin
from torch import Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STRIDES = 64
CHECKED_QUERIES = 128


def whole_matrix(rows: Tensor, k: int, queries: Tensor) -> list[Tensor]:
    best = torch.topk(torch.mm(queries.to("cuda").to(rows.dtype), rows.t()), k)
    return [best.values.to("cpu"), best.indices.to("cpu")]


def group_maxima(rows: Tensor, k: int, queries: Tensor) -> list[Tensor]:
    """Select among strided groups first, so that topk sees a 64th of the scores."""
    width = len(rows) // STRIDES
    scores = torch.mm(queries.to("cuda").to(rows.dtype), rows.t()).unflatten(1, (STRIDES, width))
    groups = torch.topk(torch.amax(scores, 1), k).indices
    members = torch.gather(scores, 2, groups.unsqueeze(1).expand(-1, STRIDES, -1))
    best = torch.topk(members.flatten(1), k)
    ids = torch.gather(groups, 1, best.indices % k) + best.indices // k * width
    return [best.values.to("cpu"), ids.to("cpu")]


def time_ms(call: Callable[[], object], seconds: float) -> float:
    for _ in range(3):
        call()
    samples: list[float] = []
    while sum(samples) < seconds:
        began = time.perf_counter()
        call()
        samples.append(time.perf_counter() - began)
    return 1000 * statistics.median(samples)


def check_answers(answers: list[Any], rows: Tensor, queries: Tensor, k: int) -> None:
    sample = list(range(0, len(queries), max(len(queries) // CHECKED_QUERIES, 1)))
    wide = queries[sample].to("cuda", torch.float64)
    scores = torch.cat([wide @ part.double().t() for part in rows.split(1 << 16)], 1).float()
    best = torch.sort(scores, dim=1, descending=True, stable=True)
    for at, query in enumerate(sample):
        hits = answers[query]["hits"]
        found = torch.tensor([hit["score"] for hit in hits], device="cuda")
        # Another order of float64 additions may round to the next float32.
        close = torch.allclose(found, best.values[at, :k], rtol=2**-23, atol=0)
        if not close or [hit["id"] for hit in hits] != best.indices[at, :k].tolist():
            raise SystemExit(f"akin's answer to query {query} is not that of float64")


def unit_gaussian(count: int, dim: int, seed: int) -> Tensor:
    generator = torch.Generator(DEVICE).manual_seed(seed)
    values = torch.randn(count, dim, generator=generator, device=DEVICE)
    return torch.nn.functional.normalize(values, dim=1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--files", nargs=2, metavar=("ROWS.npy", "QUERIES.npy"))
    parser.add_argument("--rows", type=int, default=1_000_000, help="Gaussian, without --files")
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 64, 1024])
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


def compare(options: argparse.Namespace, folder: Path) -> None:
    if options.files:
        rows, queries = (torch.from_numpy(np.load(name)).to("cuda") for name in options.files)
    else:
        rows = unit_gaussian(options.rows, options.dim, seed=1)
        queries = unit_gaussian(max(options.batch), options.dim, seed=2)
    rows = rows[: len(rows) // STRIDES * STRIDES].half()
    queries = queries.float().cpu().pin_memory()
    np.save(folder / "rows.npy", rows.cpu().numpy())
    np.save(folder / "queries.npy", queries.numpy())

    akin = Akin(options.build, folder)
    k, seconds = options.k, options.seconds
    with akin.daemon(["daemon.backend=cuda", *options.set]):
        akin.run("add", "rows", folder / "rows.npy", "--metric", "dot", "--ephemeral")
        check_answers(akin.run("search", "rows", folder / "queries.npy", "-k", k), rows, queries, k)
        work = akin.run("status")[0]["search"]
        print(
            f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}:",
            f"{len(rows)} x {rows.shape[1]} f16, k = {k},",
            f"{work['rescored_rows'] // work['queries']} rows re-scored for each query",
        )
        print("queries   akin ms   whole matrix ms   group maxima ms   ratio")
        for batch in options.batch:
            arguments = ["--queries", folder / "queries.npy", "--batch", batch, "-k", k]
            own = akin.run("bench", "rows", *arguments, "--seconds", seconds)[0]["median_ms"]
            whole, grouped = (
                time_ms(partial(peer, rows, k, queries[:batch]), seconds)
                for peer in (whole_matrix, group_maxima)
            )
            ratio = min(whole, grouped) / own
            print(f"{batch:7} {own:9.3f} {whole:17.3f} {grouped:17.3f} {ratio:7.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(parse_arguments(), Path(scratch))
