#!/usr/bin/env python3
"""Time a durable load, small commits and a restart, and measure the daemon's memory.

Each row has one attribute, the number of its document of 8 rows. With --small, measure many
collections of 100 rows instead.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from programs import Akin
from row_files import RowFiles, add_row_options, unit_gaussian

sys.path.insert(0, str(Path(__file__).parents[2] / "client/python"))
from akin_client import connect

DOCUMENT_ROWS, COMMITS, SMALL_ROWS = 8, 200, 100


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
    meta = folder / "meta.jsonl"
    meta.write_text("".join(f'{{"doc": {row // DOCUMENT_ROWS}}}\n' for row in range(rows.count)))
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


def kibibytes_written(pid: int) -> float:
    return int(re.findall(r"wchar:\s*(\d+)", Path(f"/proc/{pid}/io").read_text())[0]) / 1024


def disk_sync_milliseconds(folder: Path) -> float:
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        began = time.perf_counter()
        for _ in range(COMMITS):
            file.write(bytes(1 << 14))
            os.fdatasync(file.fileno())
        return 1e3 * (time.perf_counter() - began) / COMMITS


def time_commits(akin: Akin, pid: int, options: argparse.Namespace, rows: int) -> None:
    vectors = unit_gaussian(DOCUMENT_ROWS, options.dim, 2).astype(np.float16)
    documents = iter(np.random.default_rng(3).permutation(range(1, rows // DOCUMENT_ROWS)).tolist())
    print(f"appending 16 KiB and syncing takes the disk {disk_sync_milliseconds(akin.data):.2f} ms")
    with connect(akin.socket) as client:
        commits: dict[str, Callable[[int], object]] = {
            "add a row": lambda doc: client.add("rows", vectors[:1]),
            "replace a row": lambda doc: client.add("rows", vectors[:1], [doc * DOCUMENT_ROWS]),
            "delete a row": lambda doc: client.delete("rows", [doc * DOCUMENT_ROWS]),
            "replace a document": lambda doc: client.add(
                "rows", vectors, None, [{"doc": doc}] * DOCUMENT_ROWS, replace_where={"doc": doc}
            ),
        }
        for name, commit in commits.items():
            times, before = [], kibibytes_written(pid)
            for doc in islice(documents, COMMITS):
                began = time.perf_counter()
                commit(doc)
                times.append(1e3 * (time.perf_counter() - began))
            time.sleep(1)  # What was deleted is erased from the log meanwhile, and that counts too.
            each = (kibibytes_written(pid) - before) / COMMITS
            print(f"{name}: {statistics.median(times):.2f} ms, {each:.0f} KiB written")


def measure_small(options: argparse.Namespace, folder: Path) -> None:
    akin, names = Akin(options.build, folder), [f"c{i}" for i in range(options.small)]
    vectors = unit_gaussian(SMALL_ROWS, options.dim, 2).astype(np.float16)
    ids = [f"row-{row}" for row in range(SMALL_ROWS)]
    print(f"data: {vectors.nbytes / 1024:.0f} KiB each, in {len(names)} collections")

    def search_all(pid: int, empty: tuple[float, int]) -> None:
        with connect(akin.socket) as client:
            if any(client.search(name, vectors[7], k=1)[0][0].id != ids[7] for name in names):
                raise SystemExit("a row is not its own best hit")
        resident, used = (now - then for now, then in zip(memory(pid), empty, strict=True))
        disk = sum(path.stat().st_blocks * 512 for path in akin.data.iterdir())
        sizes = {"resident": resident, "back end's memory": used, "disk": disk}
        print(*(f"  {name} {size / 1024 / len(names):.1f} KiB" for name, size in sizes.items()))

    def memory(pid: int) -> tuple[float, int]:
        return 1e6 * resident_megabytes(pid), akin.run("status")[0]["memory"]["used"]

    with akin.daemon(options.set) as pid, connect(akin.socket) as client:
        empty, began = memory(pid), time.perf_counter()
        for name in names:
            client.add(name, vectors, ids)
        print(f"created in {time.perf_counter() - began:.1f} s")
        search_all(pid, empty)
    began = time.perf_counter()
    with akin.daemon(options.set) as pid:
        print(f"served again in {time.perf_counter() - began:.1f} s")
        search_all(pid, empty)


def measure(options: argparse.Namespace, folder: Path) -> None:
    akin, rows = Akin(options.build, folder), RowFiles(options, folder)
    first_query = ["search", "rows", "--id", 0]
    began = time.perf_counter()
    with akin.daemon(options.set) as pid:
        empty_seconds, empty = time.perf_counter() - began, resident_megabytes(pid)
        print(f"{akin.run('status')[0]['device']}: {rows}")
        time_load(akin, rows, folder)
        print(f"full speed {akin.await_full_speed():.2f} s after the load")
        time_commits(akin, pid, options, rows.count)
        # A file with free pages gets a further check when it is loaded.
        akin.run("delete", "rows", "--where", '{"doc": {"$gt": 0, "$lt": 126}}')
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
    parser.add_argument("--small", type=int, metavar="N", help="so many small collections")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        (measure_small if arguments.small else measure)(arguments, Path(scratch))
