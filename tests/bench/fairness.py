#!/usr/bin/env python3
"""Measure what one client can do to the others: their wait, and the daemon's resident memory."""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing.connection import Connection as Pipe
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from frames import Connection, frame, tensor
from programs import Akin

VALUES = (1 << 20) - 64  # A request may hold a few more.
DIM = 64
TIGHT_LIMITS = {"memory.limit": 96, "memory.attributes": 16, "limits.request_memory": 32}
RANDOM = np.random.default_rng(1)


class Load(NamedTuple):
    name: str
    frames: Callable[[], list[bytes]]  # Each connection sends all of them, one after another.
    connections: int = 1
    pipelined: bool = False


def vectors(rows: int, dim: int = DIM) -> dict[str, Any]:
    return tensor(RANDOM.standard_normal((rows, dim), np.float32))


def names(count: int, first: int = 0, width: int = 12) -> list[str]:
    return [f"{first + i:0{width}}" for i in RANDOM.permutation(count)]


def store(
    akin: Akin, name: str, rows: int, attributes: Callable[[int], Any], step: int, dim: int = DIM
) -> None:
    with Connection(akin.socket) as client:
        for first in range(0, rows, step):
            numbers = range(first, min(first + step, rows))
            client.ask(
                "add",
                name=name,
                create={"ephemeral": True},
                vectors=vectors(len(numbers), dim),
                ids=[f"{i:012}" for i in numbers],
                attributes=[attributes(i) for i in numbers],
            )


def nested(levels: int) -> Any:
    return [{"0": nested(levels - 1)}] if levels else 1


def one(op: str, **keys: Any) -> list[bytes]:
    return [frame(op, **keys)]


def filters() -> Iterator[Load]:
    def count(name: str, where: Any, **keys: Any) -> list[bytes]:
        return one("count", name=name, where=where, **keys)

    def million_strings(**keys: Any) -> list[bytes]:
        return count("rows", {"doc": {"$in": names(VALUES, width=60)}}, **keys)

    yield Load("count: $in of a million strings, 8 connections", million_strings, 8)
    yield Load("the same, with a timeout of 50 ms", lambda: million_strings(timeout_ms=50), 8)
    yield Load(
        "count: $in of one huge list and many small ones",
        lambda: count("small", {"x": {"$in": [[[0] * 800_000]] + [[1]] * 80_000}}),
    )
    yield Load("count: a.0.0.0... 11 levels", lambda: count("nested", {"a" + ".0" * 22: 2}))
    yield Load(
        "count: 1000 conditions",
        lambda: count("rows", {"$or": [{"n": i} for i in range(1000)]}, timeout_ms=3000),
    )
    times = {"t": {"$in": [[f"2024-05-01T00:00:00.{i:06}"] for i in range(1000)]}}
    yield Load(
        "count: 63 filters of 1000 times, behind a large one",
        lambda: million_strings() + count("small", times) * 63,
        pipelined=True,
    )
    yield Load("count: rows of 1 MiB", lambda: count("heavy", {"list": {"$gt": 5}}))
    yield Load("count: only a million ids", lambda: one("count", name="rows", only=names(VALUES)))


def searches() -> Iterator[Load]:
    def search(name: str, queries: int, **keys: Any) -> Callable[[], list[bytes]]:
        return lambda: one("search", name=name, queries=vectors(queries), **keys)

    yield Load("search: 250,000 queries", search("rows", 250_000, timeout_ms=3000))
    yield Load("search: k = 100,000, attributes", search("rows", 8, k=100_000, attributes=True))
    yield Load("search: group_by, k = 100,000", search("rows", 2, k=100_000, group_by="doc"))
    yield Load("search: group_by lists of 1 MiB", search("heavy", 1, k=50, group_by="list"))
    yield Load(
        "search: group_by texts of 8 KB, 384 at once",
        lambda: search("texts", 1, k=999, group_by="text")() * 64,
        connections=6,
        pipelined=True,
    )
    yield Load(
        "search: a filter for each of 200,000 queries",
        lambda: search("small", 200_000, filters=[{"where": {"n": i}} for i in range(200_000)])(),
    )
    yield Load(
        "search: a million ids",
        lambda: one("search", name="small", ids=names(1000) * 1040, timeout_ms=3000),
    )
    yield Load("search: every row past a threshold", search("rows", 2, threshold=-1))


def other_reads() -> Iterator[Load]:
    patient: dict[str, Any] = {"name": "rows", "timeout_ms": 3000}
    yield Load("get: a million ids", lambda: one("get", name="rows", ids=names(VALUES)))
    yield Load("export: 64 at once", lambda: one("export", name="texts") * 64, pipelined=True)
    yield Load("export: a key of 1 MiB rows", lambda: one("export", name="heavy", attributes=["n"]))
    yield Load("pairs: a million ids", lambda: one("pairs", name="rows", pairs=names(VALUES)))
    yield Load("graph", lambda: one("graph", **patient))
    yield Load("dedupe", lambda: one("dedupe", threshold=0.4, clusters=True, **patient))
    yield Load("matrix", lambda: one("matrix", queries=vectors(250_000), **patient))
    yield Load("hopfield", lambda: one("hopfield", queries=vectors(250_000), beta=1, **patient))
    yield Load(
        "list, status and metrics", lambda: [frame(op) for op in ("list", "status", "metrics")]
    )
    yield Load(
        "run: a result of 256 MiB",
        lambda: one("run", chain=[{"kernel": "fill", "params": {"shape": [1 << 26], "value": 1}}]),
    )
    yield Load(
        "run: gemm of 2048",
        lambda: one("run", inputs=[vectors(2048, 2048)] * 2, chain=[{"kernel": "gemm"}]),
    )


def writes() -> Iterator[Load]:
    rows = VALUES // 4

    def part(op: str, first: int) -> bytes:
        ids = names(rows, first)
        keys: dict[str, Any] = {"name": "new", "create": {}} if op == "add" else {"write": 1}
        return frame(op, vectors=vectors(rows, 16), ids=ids, attributes=[{"n": 1}] * rows, **keys)

    def long_write(end: str) -> list[bytes]:
        parts = [part("append", first * rows) for first in range(1, 9)]
        return [frame("begin", name="new"), *parts, frame(end, write=1)]

    yield Load("add: 262,000 rows", lambda: [part("add", 0)])
    yield Load("append and abort: 2 million rows", lambda: long_write("abort"))
    yield Load("append and commit: 2 million rows", lambda: long_write("commit"))
    yield Load(
        "update: 262,000 rows",
        lambda: one("update", name="new", ids=names(rows), attributes=[{"a.b": 2}] * rows),
    )
    yield Load(
        "update: rows of 1 MiB",
        lambda: one("update", name="heavy", ids=names(60), attributes=[{"n": 2}] * 60),
    )
    yield Load(
        "update: 150 small rows to 1 MB each",
        lambda: one("update", name="small", ids=names(150), attributes=[{"t": []}] * 150)
        + one("update", name="small", ids=names(150), attributes=[{"t.1000000": 1}] * 150),
    )
    yield Load("delete: a million ids", lambda: one("delete", name="new", ids=names(VALUES)))
    yield Load("delete: by a filter", lambda: one("delete", name="new", where={"n": 1}))
    yield Load(
        "add_model, fuse and drop_model",
        lambda: [
            frame("add_model", model="m", gate=vectors(1, 4000), experts=[vectors(4000, 4000)]),
            frame("fuse", model="m", inputs=[vectors(4000, 4000)]),
            frame("drop_model", model="m"),
        ],
    )
    yield Load("drop", lambda: [frame("drop", name=name) for name in ("heavy", "rows", "new")])


def apply(akin: Akin, load: Load, frames: list[bytes]) -> str:
    """Return how its requests ended."""

    def client(_: int) -> list[str]:
        with Connection(akin.socket) as connection:
            if load.pipelined:
                connection.socket.sendall(b"".join(frames))
                return [connection.outcome() for _ in frames]
            outcomes = []
            for request in frames:
                connection.socket.sendall(request)
                outcomes.append(connection.outcome())
            return outcomes

    with ThreadPoolExecutor(load.connections) as pool:
        counts = Counter(
            code for codes in pool.map(client, range(load.connections)) for code in codes
        )
    return ", ".join(f"{count} {code}" for code, count in counts.items())


def bystander(socket: Path, pipe: Pipe) -> None:
    """Between two messages, search once a millisecond, and then report the waits."""
    request = frame("search", name="small", queries=vectors(1))
    with Connection(socket) as client:
        while pipe.recv():
            waits: list[float] = []
            while not pipe.poll(0.001) or not waits:
                start = time.perf_counter()
                client.socket.sendall(request)
                if client.outcome() != "ok":
                    raise RuntimeError("the small search was refused")
                waits.append(1000 * (time.perf_counter() - start))
            pipe.recv()
            pipe.send(waits)


def measure_waits(akin: Akin, options: argparse.Namespace) -> None:
    pipe, far_end = multiprocessing.Pipe()
    store(akin, "small", 1000, lambda i: {"n": i}, 1000)
    prober = multiprocessing.Process(target=bystander, args=(akin.socket, far_end), daemon=True)
    prober.start()
    store(akin, "rows", 1 << 20, lambda i: {"n": i, "doc": f"{i // 8:012}"}, 1 << 16)
    store(akin, "texts", 8000, lambda i: {"text": f"{i // 8:08000}"}, 1000)
    store(akin, "heavy", 60, lambda i: {"list": [0] * (VALUES - 64) + [i % 40]}, 1)
    store(akin, "nested", 1000, lambda _: {"a": nested(11)}, 1000)
    with Connection(akin.socket) as client:
        for i in range(9990):
            client.ask("create", name=f"empty{i}", dim=DIM, ephemeral=True)

    print(
        "| Beside | Answers | Took, s | Wait: p99, ms | longest |\n| --- | --- | --- | --- | --- |"
    )
    idle = Load("status", lambda: one("status") * 20_000)
    for load in (idle, *filters(), *searches(), *other_reads(), *writes()):
        if not re.search(options.only, load.name):
            continue
        frames = load.frames()
        pipe.send(True)
        start = time.perf_counter()
        outcome = apply(akin, load, frames)
        seconds = time.perf_counter() - start
        time.sleep(0.3)  # Freeing the request counts too.
        pipe.send(True)
        waits = pipe.recv()
        figures = f"{seconds:.2f} | {np.percentile(waits, 99):.1f} | {max(waits):.1f}"
        print(f"| {load.name} | {outcome} | {figures} |", flush=True)
    pipe.send(False)
    prober.join()


def greedy_loads() -> Iterator[Load]:
    def counts(name: str) -> list[bytes]:
        return [frame("count", name=name, where={"n": f"{i:01000000}"}) for i in range(64)]

    def fill(name: str, dim: int, text: str) -> list[bytes]:
        keys = {"name": name, "create": {}, "attributes": [{"text": text}] * 1000}
        return one("add", vectors=vectors(1000, dim), **keys) * 100

    yield Load(
        "filling both limits with rows", lambda: fill("thin", 1, "x" * 200) + fill("wide", 256, "")
    )
    grouped = {"name": "texts", "k": 999, "group_by": "text"}
    yield Load(
        "64 filters of 1 MB on each of 20 collections",
        lambda: [request for i in range(20) for request in counts(f"c{i}")],
    )
    yield Load(
        "384 searches grouped by a text of 8 KB",
        lambda: one("search", queries=vectors(1), **grouped) * 64,
        connections=6,
        pipelined=True,
    )
    yield Load("400 exports", lambda: one("export", name="texts"), 400)
    yield Load(
        "32 filters of 200,000 strings",
        lambda: one("count", name="texts", where={"n": {"$in": names(200_000)}}) * 4,
        connections=8,
    )
    yield Load(
        "8 times a filter for each of 50,000 queries",
        lambda: one("search", name="c0", queries=vectors(50_000), filters=[{"where": {}}] * 50_000),
        connections=8,
    )


def peak_mib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def measure_memory(akin: Akin, pid: int) -> None:
    store(akin, "texts", 1500, lambda i: {"text": f"{i // 2:08000}"}, 100)
    for i in range(20):
        store(akin, f"c{i}", 10, lambda n: {"n": n}, 10, dim=1 if i else DIM)
    limits = sum(TIGHT_LIMITS.values())
    print(
        f"\n| Under limits of {limits} MiB | Answers | Resident at most, MiB |\n| --- | --- | --- |"
    )
    for load in greedy_loads():
        outcome = apply(akin, load, load.frames())
        print(f"| {load.name} | {outcome} | {peak_mib(pid):.0f} |", flush=True)
    request = frame("add", name="c0", vectors=vectors(1000))
    with ExitStack() as stack:
        for _ in range(900):
            stack.enter_context(Connection(akin.socket)).socket.sendall(request[:-1])
        time.sleep(0.5)
        print(f"| 900 unfinished frames of 256 KB | | {peak_mib(pid):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--backend", default="auto", help="for the waits; memory is the CPU's")
    parser.add_argument("--only", default="", help="a pattern for loads' names, or memory")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        akin = Akin(options.build, Path(folder))
        if options.only != "memory":
            with akin.daemon([f"daemon.backend={options.backend}"]):
                measure_waits(akin, options)
        if options.only in ("", "memory"):
            settings = [f"{key}={mib}MiB" for key, mib in TIGHT_LIMITS.items()]
            with akin.daemon(["daemon.backend=cpu", "daemon.log_level=error", *settings]) as pid:
                measure_memory(akin, pid)


if __name__ == "__main__":
    main()
