#!/usr/bin/env python3
"""Measure akind as a service on a GPU: many clients, a greedy one, power, sleep and shares."""

import argparse
import json
import os
import socket
import statistics
import struct
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgpack
from programs import Akin
from row_files import RowFiles, add_row_options

K = 10


class Connection:
    def __init__(self, akin: Akin) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(akin.socket))

    def send(self, query: Any) -> None:
        tensor = {"type": "f32", "shape": [len(query)], "data": query.tobytes()}
        body = msgpack.packb({"id": 1, "op": "search", "name": "rows", "queries": tensor, "k": K})
        self.socket.sendall(struct.pack("<Q", len(body)) + body)

    def receive(self) -> bytes:
        """Return the bytes of the hits' ids and scores."""
        (length,) = struct.unpack("<Q", self.socket.recv(8, socket.MSG_WAITALL))
        reply = msgpack.unpackb(self.socket.recv(length, socket.MSG_WAITALL))
        return bytes(reply["ids"]["data"] + reply["scores"]["data"])

    def ask(self, query: Any) -> bytes:
        self.send(query)
        return self.receive()


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.akin = Akin(options.build, folder)
        self.rows = RowFiles(options, folder)
        self.queries = self.rows.queries

    @cached_property
    def peer_rate(self) -> float:
        # PyTorch takes seconds to load, so it is imported only by the runs that compare with it.
        import torch
        from torch_peers import STRIDES, peer_ms

        rows = torch.from_numpy(self.rows.rows()[: self.rows.count // STRIDES * STRIDES]).cuda()
        return 1000 / peer_ms(rows, K, torch.from_numpy(self.queries[:1]).pin_memory(), 1)

    @contextmanager
    def serving(self, *settings: str) -> Iterator[int]:
        with self.akin.daemon(["daemon.backend=cuda", *settings, *self.options.set]) as pid:
            self.rows.add_to(self.akin, "--ephemeral")
            self.akin.await_full_speed()
            yield pid

    def arguments(self, batch: int, clients: int, seconds: float) -> list[object]:
        source = ["bench", "rows", "--queries", self.rows.query_file, "-k", K]
        return [*source, "--batch", batch, "--clients", clients, "--seconds", seconds]

    def time(self, label: str, batch: int, clients: int = 1) -> None:
        before = self.status()["search"]
        timing = self.akin.run(*self.arguments(batch, clients, self.options.seconds))[0]
        after = self.status()["search"]
        width = (after["queries"] - before["queries"]) / (after["passes"] - before["passes"])
        self.report(label, timing, f", {width:.0f} queries in a pass")

    def profile(self, pid: int, clients: int) -> None:
        """Time so many clients, and show where a query's time goes and how busy each thread is."""
        seconds = self.options.seconds
        command = self.akin.command(*self.arguments(1, clients, seconds))
        with subprocess.Popen(command, stdout=subprocess.PIPE) as load:
            time.sleep(0.3 * seconds)
            first = self.counters(pid, load.pid)
            time.sleep(0.7 * seconds)
            gain = {
                name: n - first.get(name, 0) for name, n in self.counters(pid, load.pid).items()
            }
            timing = json.loads(load.communicate()[0])
        elapsed, passes = gain.pop("seconds"), gain.pop("passes")
        queries, busy = gain.pop("queries"), gain.pop("busy")
        print(
            f"{clients} clients: {timing['queries_per_second']:,.0f} queries/s;",
            f"median {timing['median_ms']:.3f} ms, p99 {timing['p99_ms']:.3f} ms",
            f"\n  a query is in akind for {1000 * gain.pop('held') / queries:.3f} ms;",
            f"a pass has {queries / passes:.0f} queries, and takes {1000 * busy / passes:.3f} ms;",
            f"passes run {busy / elapsed:.0%} of the time,",
            f"and {gain.pop('graphs') / passes:.0%} are graphs",
            "\n  shares of a core (a thread that polls spends its spare time in the system):",
        )
        for name, used in gain.items():
            if used >= 0.01 * elapsed:
                print(f"  {used / elapsed:6.0%} {1e6 * used / queries:6.2f} us a query  {name}")

    def counters(self, daemon: int, load: int) -> dict[str, float]:
        status = self.status()
        searches = [op["seconds"] for op in status["requests"]["ops"] if op["op"] == "search"]
        counters = {
            "seconds": time.perf_counter(),
            "queries": status["search"]["queries"],
            "passes": status["search"]["passes"],
            "graphs": status["search"]["graph_launches"],
            "busy": sum(stream["busy_seconds"] for stream in status["streams"]),
            "held": sum(histogram["sum"] for histogram in searches),
        }
        for thread in sorted(Path(f"/proc/{daemon}/task").iterdir()):
            name = f"{(thread / 'comm').read_text().strip()} {thread.name}"
            counters |= cpu_seconds(thread, name)
            waited = int((thread / "schedstat").read_text().split()[1]) / 1e9
            counters[f"{name}, waiting for a core"] = waited
        return counters | cpu_seconds(Path(f"/proc/{load}"), "all clients")

    def report(self, label: str, timing: Any, more: str = "") -> None:
        rate = timing["queries_per_second"]
        print(
            f"{label}: {rate:,.0f} queries/s, {rate / self.peer_rate:.1f} times PyTorch;",
            f"median {timing['median_ms']:.3f} ms, p99 {timing['p99_ms']:.3f} ms,",
            f"at most {timing['max_ms']:.1f} ms{more}",
        )

    @contextmanager
    def beside(self, batch: int, clients: int) -> Iterator[None]:
        command = self.akin.command(*self.arguments(batch, clients, 2 * self.options.seconds + 1))
        with subprocess.Popen(command, stdout=subprocess.PIPE) as load:
            while self.status()["power"]["state"] in ("idle", "asleep"):
                time.sleep(0.02)
            yield
            if load.poll() is not None:
                raise SystemExit("the load ended before the measurement did")
            timing = json.loads(load.communicate()[0])
        self.report(f"  the {clients} beside it, with batches of {batch}", timing)

    def status(self) -> Any:
        return self.akin.run("status")[0]

    def crowd(self) -> None:
        clients = self.options.clients
        self.time("one client", 1)
        self.time(f"{clients} clients", 1, clients)
        connections = [Connection(self.akin) for _ in range(clients)]
        alone = [connections[0].ask(query) for query in self.queries]
        time.sleep(0.1)
        with self.beside(1, clients):
            for first in range(0, len(alone) - clients + 1, clients):
                for connection, query in zip(connections, self.queries[first:], strict=False):
                    connection.send(query)
                if [each.receive() for each in connections] != alone[first : first + clients]:
                    raise SystemExit("an answer in a crowd differs from that got alone")
            print("answers in a crowd have the bytes of those got alone")

    def greed(self) -> None:
        for clients in (1, 8):
            time.sleep(0.1)
            with self.beside(100_000, clients):
                self.time("one client beside a greedy load", 1)

    def power(self, pid: int) -> None:
        time.sleep(0.1)
        with self.beside(1024, 2):
            time.sleep(2)  # The card averages over a second.
            busy = self.status()["power"]
        time.sleep(3)
        before = cpu_milliseconds(pid)
        time.sleep(5)
        used = {name: round(ms - before[name], 2) for name, ms in cpu_milliseconds(pid).items()}
        idle = self.status()["power"]
        print(f"busy: {busy}\nidle: {idle}")
        print(
            f"idle watts are {1 - idle['watts'] / busy['watts']:.0%} below busy watts;",
            f"ms of CPU time in 5 idle seconds: {used}",
        )

    def sleep(self) -> None:
        from torch_peers import time_ms

        connection = Connection(self.akin)
        ask = partial(connection.ask, self.queries[0])
        awake, asleep = time_ms(ask, 0.2), []
        for _ in range(5):
            while self.status()["power"]["state"] != "asleep":
                time.sleep(0.2)
            began = time.perf_counter()
            ask()
            asleep.append(1000 * (time.perf_counter() - began))
        print(
            f"a search from Python takes {awake:.2f} ms awake, and from sleep",
            f"{statistics.median(asleep):.2f} ms (at most {max(asleep):.2f})",
        )


def cpu_seconds(task: Path, name: str) -> dict[str, float]:
    ticks = (task / "stat").read_text().rpartition(")")[2].split()[11:13]
    user, system = (int(each) / os.sysconf("SC_CLK_TCK") for each in ticks)
    return {f"{name}, user": user, f"{name}, system": system}


def cpu_milliseconds(pid: int) -> dict[str, float]:
    """Add up the threads' times, by their names."""
    used: dict[str, float] = defaultdict(float)
    for thread in Path(f"/proc/{pid}/task").iterdir():
        nanoseconds = int((thread / "schedstat").read_text().split()[0])
        used[(thread / "comm").read_text().strip()] += nanoseconds / 1e6
    return used


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    add_row_options(parser)
    parser.add_argument("--clients", type=int, default=128)
    parser.add_argument("--profile", action="store_true", help="only time and profile those")
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


def measure(bench: Bench) -> None:
    with bench.serving() as pid:
        print(f"{bench.status()['device']}: {bench.rows}")
        if bench.options.profile:
            bench.profile(pid, bench.options.clients)
            return
        print(f"PyTorch answers {bench.peer_rate:,.0f} lone queries/s")
        bench.crowd()
        bench.greed()
        bench.time("batches of 1024", 1024)
        bench.power(pid)
    with bench.serving("power.sleep_seconds=1"):
        bench.sleep()
    with bench.serving("cuda.share=25", "cuda.background_share=10"):
        bench.time(f"batches of 1024 on {bench.status()['details']['green_contexts']}", 1024)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Bench(parse_arguments(), Path(scratch)))
