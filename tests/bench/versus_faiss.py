#!/usr/bin/env python3
"""Time akin's CPU back end through its socket beside faiss and NumPy in process.

All have the same float32 unit rows and queries, and as many threads. They take turns, and each is
given its best turn's median. akin's answers are checked against float64. The ratio is that of the
fastest of these peers:

  Flat      faiss's IndexFlatIP.
  Panorama  faiss's PCA768,FlatL2Panorama8, with its best batch size. On unit rows, distances give
            the same order as products.
  NumPy     the matrix product alone, in blocks. A search would have to pick the best k as well.

The first line names the BLAS kernels in use. If OPENBLAS_CORETYPE forces narrower ones than the
processor has, the ratio is too kind to akin.
"""

import argparse
import importlib
import itertools
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import threadpoolctl
from programs import Akin

Matrix = Any  # NumPy's types are not installed where this is linted.

TURN_SECONDS = 0.4
CHECKED_QUERIES = 33
CHECKED_ROWS_AT_ONCE = 8192
PANORAMA_LEVELS = 8
PANORAMA_BATCH_SIZES = (128, 256, 512, 1024)
PANORAMA_QUERIES_PER_THREAD = 32
PCA_ROWS = 32768
NUMPY_BLOCK_SCORES = 1 << 22


@dataclass(frozen=True)
class Peer:
    search: Callable[[Matrix], object]
    most_queries: int = sys.maxsize
    """If it takes queries one by one, the time of so many stands for that of a larger batch."""

    def turn_ms(self, queries: Matrix, batch: int) -> float:
        timed = min(batch, self.most_queries)
        samples: list[float] = []
        starts = itertools.cycle(range(0, len(queries) - timed + 1, timed))
        while sum(samples) < TURN_SECONDS:
            first = next(starts)
            began = time.perf_counter()
            self.search(queries[first : first + timed])
            samples.append(time.perf_counter() - began)
        time.sleep(0.2)  # Its threads spin for a while, which would hold up the next side's.
        return 1000 * statistics.median(samples) * batch / timed


def import_faiss() -> Any:
    """Its wheel has an old OpenBLAS, which picks narrow kernels on processors newer than it."""
    if "avx512bw" in Path("/proc/cpuinfo").read_text():
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    return importlib.import_module("faiss")


def flat(faiss: Any, rows: Matrix, k: int) -> Peer:
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    return Peer(lambda queries: index.search(queries, k))


def panorama(faiss: Any, rows: Matrix, queries: Matrix, k: int) -> Peer:
    dim = rows.shape[1]
    pca = faiss.PCAMatrix(dim, dim)
    pca.train(rows[:: len(rows) // PCA_ROWS + 1])
    turned = pca.apply(rows)

    def with_batch_size(size: int) -> Peer:
        inner = faiss.IndexFlatL2Panorama(dim, PANORAMA_LEVELS, size)
        inner.add(turned)
        index = faiss.IndexPreTransform(pca, inner)
        most_queries = PANORAMA_QUERIES_PER_THREAD * faiss.omp_get_max_threads()
        return Peer(lambda queries: index.search(queries, k), most_queries)

    return min(map(with_batch_size, PANORAMA_BATCH_SIZES), key=lambda p: p.turn_ms(queries, 1))


def product(rows: Matrix) -> Peer:
    scores = np.empty(NUMPY_BLOCK_SCORES, np.float32)

    def multiply(queries: Matrix) -> None:
        step = len(scores) // len(queries)
        for first in range(0, len(rows), step):
            block = rows[first : first + step]
            out = scores[: len(block) * len(queries)].reshape(len(block), len(queries))
            np.matmul(block, queries.T, out=out)

    return Peer(multiply)


def unit(values: Matrix) -> Matrix:
    values = np.array(values, np.float32)
    values /= np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return values


def gaussian(count: int, dim: int, seed: int) -> Matrix:
    return np.random.default_rng(seed).standard_normal((count, dim), dtype=np.float32)


def datasets(options: argparse.Namespace) -> Iterator[tuple[str, Matrix, Matrix]]:
    """Yield the name, the rows and the queries of each."""
    for path in sorted(options.real.glob("*.rows.npy")) if options.real else []:
        name = path.name.removesuffix(".rows.npy")
        rows = np.load(path, mmap_mode="r")[: options.rows]
        yield name, unit(rows), unit(np.load(path.with_name(f"{name}.queries.npy")))
    if not options.only_real:
        queries = gaussian(max(*options.batch, 128), options.dim, seed=2)
        yield "Gaussian", unit(gaussian(options.rows, options.dim, seed=1)), unit(queries)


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


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--real", type=Path, help="a folder of NAME.rows.npy and NAME.queries.npy")
    parser.add_argument("--only-real", action="store_true", help="leave out the Gaussian rows")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rows", type=int, default=200_000, help="the most rows of each kind")
    parser.add_argument("--dim", type=int, default=768, help="of the Gaussian rows")
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 1024])
    parser.add_argument("--seconds", type=float, default=8, help="of turns, for each batch size")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    options = parser.parse_args()
    if (options.real or options.only_real) and not any((options.real or Path()).glob("*.rows.npy")):
        parser.error("--real must name a folder that has a file NAME.rows.npy")
    return options


def compare(
    options: argparse.Namespace, faiss: Any, name: str, rows: Matrix, queries: Matrix
) -> None:
    if len(queries) < max(options.batch):
        raise SystemExit(f"{name} has only {len(queries)} queries, too few for --batch")
    k = options.k
    peers = {
        "Flat": flat(faiss, rows, k),
        "Panorama": panorama(faiss, rows, queries, k),
        "NumPy": product(rows),
    }
    settings = ["daemon.backend=cpu", f"cpu.threads={options.threads}", *options.set]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        np.save(folder / "rows.npy", rows)
        np.save(folder / "queries.npy", queries)
        akin = Akin(options.build, folder)
        with akin.daemon(settings):
            akin.run("add", "rows", folder / "rows.npy", "--metric", "dot", "--ephemeral")
            (folder / "rows.npy").unlink()  # Or it would be written back during the timings.
            akin.await_full_speed()
            status = akin.run("status")[0]
            print(
                f"{status['device']} ({status['details']['instructions']}),",
                f"threads = {options.threads}:",
                f"{len(rows)} x {rows.shape[1]} f32, {name}, k = {k}",
            )
            print("queries", *(f"{side + ' ms':>12}" for side in ["akin", *peers]), "  ratio")
            for batch in options.batch:
                np.save(folder / "batch.npy", queries[:batch])
                answers = akin.run("search", "rows", folder / "batch.npy", "-k", k)
                check_answers(answers, rows, queries[:batch], k)
                arguments = ["--queries", folder / "queries.npy", "--batch", batch, "-k", k]
                own, others = math.inf, dict.fromkeys(peers, math.inf)
                end = time.monotonic() + options.seconds
                while own == math.inf or time.monotonic() < end:
                    for side, peer in peers.items():
                        others[side] = min(others[side], peer.turn_ms(queries, batch))
                    timing = akin.run("bench", "rows", *arguments, "--seconds", TURN_SECONDS)[0]
                    own = min(own, timing["median_ms"])
                times = (f"{ms:12.3f}" for ms in [own, *others.values()])
                print(f"{batch:7}", *times, f"{min(others.values()) / own:7.2f}", flush=True)


def main() -> None:
    options = parse_arguments()
    faiss = import_faiss()
    threadpoolctl.threadpool_limits(options.threads)
    libraries = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    print(
        f"faiss {faiss.__version__}, NumPy {np.__version__};",
        ", ".join(f"{blas['prefix']} for {blas.get('architecture')}" for blas in libraries),
    )
    for name, rows, queries in datasets(options):
        compare(options, faiss, name, rows, queries)


if __name__ == "__main__":
    main()
