#!/usr/bin/env python3
"""Time akin's CPU back end through its socket beside faiss's IndexFlat in process.

Both have the same float32 rows and queries, and as many threads, and score by inner product. They
take turns, and each is given its best turn's median. akin's answers are checked against float64.
"""

import argparse
import importlib
import itertools
import math
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from programs import Akin

Matrix = Any  # NumPy's types are not installed where this is linted.

TURN_SECONDS = 0.4
CHECKED_QUERIES = 33
CHECKED_ROWS_AT_ONCE = 8192


def import_faiss() -> Any:
    """Its wheel has an old OpenBLAS, which picks narrow kernels on processors newer than it."""
    if "avx512bw" in Path("/proc/cpuinfo").read_text():
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    return importlib.import_module("faiss")


def unit_gaussian(count: int, dim: int, seed: int) -> Matrix:
    values = np.random.default_rng(seed).standard_normal((count, dim), dtype=np.float32)
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return values


def check_answers(answers: list[Any], rows: Matrix, queries: Matrix, k: int) -> None:
    # An odd step, so that the sample does not keep to one place in a kernel's block of queries.
    sample = range(0, len(queries), len(queries) // CHECKED_QUERIES | 1)
    wide = queries[sample].astype(np.float64)
    parts = np.array_split(rows, len(rows) // CHECKED_ROWS_AT_ONCE + 1)
    scores = np.hstack([wide @ part.astype(np.float64).T for part in parts]).astype(np.float32)
    for query, line in zip(sample, scores, strict=True):
        best = np.argsort(-line, kind="stable")[:k]
        hits = answers[query]["hits"]
        found = np.array([hit["score"] for hit in hits], np.float32)
        same_rows = [hit["id"] for hit in hits] == best.tolist()
        # Another order of float64 additions may round to the next float32.
        if not same_rows or not np.allclose(found, line[best], rtol=2**-23, atol=0):
            raise SystemExit(f"akin's answer to query {query} is not that of float64")


def faiss_ms(index: Any, queries: Matrix, batch: int, k: int) -> float:
    samples: list[float] = []
    starts = itertools.cycle(range(0, len(queries) - batch + 1, batch))
    while sum(samples) < TURN_SECONDS:
        first = next(starts)
        began = time.perf_counter()
        index.search(queries[first : first + batch], k)
        samples.append(time.perf_counter() - began)
    time.sleep(0.2)  # Its threads spin for a while, which would hold up akin's.
    return 1000 * statistics.median(samples)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 1024])
    parser.add_argument("--seconds", type=float, default=4, help="of turns, for each batch size")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


def compare(options: argparse.Namespace, folder: Path) -> None:
    rows = unit_gaussian(options.rows, options.dim, seed=1)
    queries = unit_gaussian(max(*options.batch, 128), options.dim, seed=2)
    np.save(folder / "rows.npy", rows)
    np.save(folder / "queries.npy", queries)
    faiss = import_faiss()
    faiss.omp_set_num_threads(options.threads)
    index = faiss.IndexFlatIP(options.dim)
    index.add(rows)

    akin = Akin(options.build, folder)
    k = options.k
    with akin.daemon(["daemon.backend=cpu", f"cpu.threads={options.threads}", *options.set]):
        akin.run("add", "rows", folder / "rows.npy", "--metric", "dot", "--ephemeral")
        (folder / "rows.npy").unlink()  # Or it would be written back during the timings.
        status = akin.run("status")[0]
        print(
            f"{status['device']} ({status['details']['instructions']}), faiss {faiss.__version__},",
            f"threads = {options.threads}: {len(rows)} x {options.dim} f32, k = {k}",
        )
        print("queries   akin ms   faiss ms   ratio")
        for batch in options.batch:
            np.save(folder / "batch.npy", queries[:batch])
            answers = akin.run("search", "rows", folder / "batch.npy", "-k", k)
            check_answers(answers, rows, queries[:batch], k)
            arguments = ["--queries", folder / "queries.npy", "--batch", batch, "-k", k]
            own = peer = math.inf
            end = time.monotonic() + options.seconds
            while own == math.inf or time.monotonic() < end:
                peer = min(peer, faiss_ms(index, queries, batch, k))
                timing = akin.run("bench", "rows", *arguments, "--seconds", TURN_SECONDS)[0]
                own = min(own, timing["median_ms"])
            print(f"{batch:7} {own:9.2f} {peer:10.2f} {peer / own:7.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(parse_arguments(), Path(scratch))
