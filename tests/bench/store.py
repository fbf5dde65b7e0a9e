#!/usr/bin/env python3
"""Time a durable load, filtered searches and a restart, and measure the daemon's memory.

Rows are Gaussian unit vectors in float16. Each has one attribute, a random number below 10,000.
"""

import argparse
import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from programs import Akin

CHUNK_ROWS = 1 << 14
BUCKETS = 10_000
PASSING_BUCKETS = (5000, 100, 1)


def rows_in_memory(count: int, dim: int) -> int:
    """Return a file that is on no disk, so that reading it does not count against the load."""
    file = os.memfd_create("rows")

    def fill(first: int) -> None:
        shape = (min(CHUNK_ROWS, count - first), dim)
        values = np.random.default_rng(first).standard_normal(shape, np.float32)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        os.pwrite(file, values.astype(np.float16).tobytes(), first * dim * 2)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        list(threads.map(fill, range(0, count, CHUNK_ROWS)))
    return file


def disk_megabytes_per_second(folder: Path) -> float:
    block, blocks = os.urandom(1 << 22), 256
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        began = time.perf_counter()
        for _ in range(blocks):
            file.write(block)
        os.fsync(file.fileno())
        return blocks * len(block) / 1e6 / (time.perf_counter() - began)


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6


def time_load(akin: Akin, options: argparse.Namespace, folder: Path) -> None:
    buckets = np.random.default_rng(1).integers(BUCKETS, size=options.rows).tolist()
    meta = folder / "meta.jsonl"
    meta.write_text("".join(f'{{"bucket": {bucket}}}\n' for bucket in buckets))
    rows = rows_in_memory(options.rows, options.dim)
    disk = disk_megabytes_per_second(folder)
    began = time.perf_counter()
    layout = ["--input-type", "f16", "--dim", options.dim, "--metric", "dot"]
    akin.run("add", "rows", "-", "--meta", meta, *layout, stdin=rows)
    seconds = time.perf_counter() - began
    rate = os.fstat(rows).st_size / 1e6 / seconds
    os.close(rows)
    print(f"durable load: {seconds:.2f} s, {rate:.0f} MB/s; the disk's own rate is {disk:.0f} MB/s")


def time_filters(akin: Akin, options: argparse.Namespace) -> None:
    def medians(*where: str) -> list[float]:
        batches = ["--batch", options.batch, "--seconds", options.seconds]
        return [line["median_ms"] for line in akin.run("bench", "rows", *batches, *where)]

    plain = medians()
    print(f"{'unfiltered':>11}:", *(f"{ms:8.3f} ms {'':7}" for ms in plain), f"at {options.batch}")
    for passing in PASSING_BUCKETS:
        times = zip(medians("--where", f'{{"bucket": {{"$lt": {passing}}}}}'), plain, strict=True)
        print(f"{passing / BUCKETS:6.2%} pass:", *(f"{a:8.3f} ms ({a / b:.2f}x)" for a, b in times))


def measure(options: argparse.Namespace, folder: Path) -> None:
    akin = Akin(options.build, folder)
    first_query = ["search", "rows", "--id", 0]
    began = time.perf_counter()
    with akin.daemon(options.set) as pid:
        empty_seconds, empty = time.perf_counter() - began, resident_megabytes(pid)
        print(f"{akin.run('status')[0]['device']}: {options.rows} x {options.dim} f16")
        time_load(akin, options, folder)
        time_filters(akin, options)
        # A file with free pages gets a further check when it is loaded.
        akin.run("delete", "rows", *range(1, 1001))
        answer = akin.run(*first_query)
        print(f"resident: {resident_megabytes(pid):.0f} MB, of which {empty:.0f} MB when empty")
        print(f"back end's memory: {akin.run('info', 'rows')[0]['bytes'] / 1e6:.0f} MB")
    began = time.perf_counter()
    with akin.daemon(options.set):
        if akin.run(*first_query) != answer:
            raise SystemExit("the answer is another after the restart")
        seconds = time.perf_counter() - began
        print(f"restart to first answer: {seconds:.2f} s; {empty_seconds:.2f} s when empty")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--folder", help="on the disk to be measured (default: $TMPDIR)")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument("--batch", default="1,64,1024")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each timing")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        measure(arguments, Path(scratch))
