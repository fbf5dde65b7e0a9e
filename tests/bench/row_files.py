"""Rows and queries as files for the akin command, made with NumPy."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from programs import Akin

CHUNK_ROWS = 1 << 14
QUERIES, QUERY_SEED = 1024, 1


def add_row_options(parser: argparse.ArgumentParser, rows_help: str = "at most so many") -> None:
    parser.add_argument("--rows", type=int, default=1_000_000, help=rows_help)
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument(
        "--real",
        type=Path,
        metavar="FOLDER",
        help="take the first rows of that dimension that real_rows.py has written there",
    )


def unit_gaussian(count: int, dim: int, seed: int) -> Any:
    values = np.random.default_rng(seed).standard_normal((count, dim), np.float32)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def find_model(folder: Path, dim: int) -> str:
    for path in sorted(folder.glob("*.rows.npy")):
        if np.load(path, mmap_mode="r").shape[1] == dim:
            return path.name.removesuffix(".rows.npy")
    raise SystemExit(f"{folder} has no NAME.rows.npy with {dim} columns")


class RowFiles:
    """The rows are float16, in a file that is on no disk, so that reading it costs little."""

    def __init__(self, options: argparse.Namespace, folder: Path, grows: bool = False) -> None:
        self.count, self.dim, self.name = options.rows, options.dim, "Gaussian"
        self.real = None
        queries = unit_gaussian(QUERIES, self.dim, QUERY_SEED)
        if options.real:
            self.name = find_model(options.real, self.dim)
            self.real = np.load(options.real / f"{self.name}.rows.npy", mmap_mode="r")
            self.count = min(self.count, len(self.real))
            queries = np.resize(np.load(options.real / f"{self.name}.queries.npy"), queries.shape)
        self.queries = queries.astype(np.float32)
        self.query_file = folder / "queries.npy"
        np.save(self.query_file, self.queries)
        self.file = os.memfd_create("rows")
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            list(threads.map(self.fill, range(0, self.count, CHUNK_ROWS)))
        if grows and self.count < options.rows:
            self.grow(options.real, options.rows)

    def __str__(self) -> str:
        return f"{self.count} x {self.dim} f16, {self.name}"

    def fill(self, first: int) -> None:
        count = min(CHUNK_ROWS, self.count - first)
        if self.real is None:
            values = unit_gaussian(count, self.dim, seed=first)
        else:
            values = self.real[first : first + count]
        self.put(first, values)

    def put(self, first: int, values: Any) -> None:
        os.pwrite(self.file, np.ascontiguousarray(values, np.float16).data, first * self.dim * 2)

    def grow(self, folder: Path, count: int) -> None:
        """Add rows that are like the real ones. This alone needs PyTorch."""
        from datasets import Grown, Loaded

        real = Loaded(folder / f"{self.name}.rows.npy", folder / f"{self.name}.queries.npy")
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            puts = []
            for chunk in Grown(real, count - self.count).chunks():
                puts.append(threads.submit(self.put, self.count, chunk.half().cpu().numpy()))
                self.count += len(chunk)
        for put in puts:
            put.result()
        self.name += ", grown"

    def rows(self) -> Any:
        return np.memmap(f"/proc/self/fd/{self.file}", np.float16, shape=(self.count, self.dim))

    def add_to(self, akin: Akin, *options: object, name: str = "rows") -> None:
        layout = ["--input-type", "f16", "--dim", self.dim, "--metric", "dot"]
        # Opened anew, the file has a position of its own, so several loads can run at once.
        with open(f"/proc/self/fd/{self.file}", "rb") as file:
            akin.run("add", name, "-", *layout, *options, stdin=file.fileno())
