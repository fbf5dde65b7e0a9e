#!/usr/bin/env python3
"""Time a durable load and a restart, and measure the daemon's memory.

Each row has one attribute, a random number below 10,000.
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
from row_files import RowFiles, add_row_options

BUCKETS = 10_000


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


def time_load(akin: Akin, rows: RowFiles, folder: Path) -> None:
    buckets = np.random.default_rng(1).integers(BUCKETS, size=rows.count).tolist()
    meta = folder / "meta.jsonl"
    meta.write_text("".join(f'{{"bucket": {bucket}}}\n' for bucket in buckets))
    disk = disk_megabytes_per_second(folder)
    began, times = time.perf_counter(), os.times()
    with ThreadPoolExecutor() as thread:
        adding = thread.submit(rows.add_to, akin, "--meta", meta)
        while not adding.done() and not any(akin.data.glob("rows.*")):
            time.sleep(0.005)
        before_saving = time.perf_counter() - began
        adding.result()
    seconds = time.perf_counter() - began
    rate = os.fstat(rows.file).st_size / 1e6 / seconds
    print(f"durable load: {seconds:.2f} s, {rate:.0f} MB/s; the disk's own rate is {disk:.0f} MB/s")
    print(
        f"  {before_saving:.2f} s to read, store and encode, and {seconds - before_saving:.2f} s",
        f"to save; akin add computed for {sum(os.times()[2:4]) - sum(times[2:4]):.2f} s",
    )


def measure(options: argparse.Namespace, folder: Path) -> None:
    akin, rows = Akin(options.build, folder), RowFiles(options, folder)
    first_query = ["search", "rows", "--id", 0]
    began = time.perf_counter()
    with akin.daemon(options.set) as pid:
        empty_seconds, empty = time.perf_counter() - began, resident_megabytes(pid)
        print(f"{akin.run('status')[0]['device']}: {rows}")
        time_load(akin, rows, folder)
        print(f"full speed {akin.await_full_speed():.2f} s after the load")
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
        print(f"restart to full speed: {seconds + akin.await_full_speed():.2f} s")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--folder", help="on the disk to be measured (default: $TMPDIR)")
    add_row_options(parser)
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        measure(arguments, Path(scratch))
