#!/usr/bin/env python3
"""An application's day: searches with filters that are new each time, and writes between them.

akin is timed through the Python client, and PyTorch, if it is installed, in this process. Rows have
string ids, a tenant, a larger tenant (org), a time as a number and as a date, a document of 8 rows,
three tags and 200 bytes of text. A second collection has the same vectors with integer ids and 20
numbers. In each line, answers are checked against float64.
"""

import argparse
import importlib.util
import itertools
import json
import operator
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from statistics import median
from typing import Any

import filter_rows as where
import numpy as np
from filter_rows import DOCUMENT_ROWS, FIRST_TIME, LARGE_TENANTS, SECONDS, TAGS, TENANTS, Condition
from programs import Akin
from row_files import CHUNK_ROWS, RowFiles, add_row_options

from akin_client import Results, connect

K, BATCH, EXCLUDED, CONNECTIONS = 10, 256, 500, 128
CHECKED = range(0, BATCH, 32)  # The queries whose scores are known in float64.
# How far a score may be from float64's: akin rounds once to float32, and PyTorch works in float16.
OWN_ERROR, PEER_ERROR = 2e-7, 2e-3


@dataclass
class Search:
    """One search, for akin, for PyTorch and for the check."""

    name: str
    queries: slice
    options: dict[str, Any]
    passing: Callable[[int], Any]  # Takes a query's place in this search, and returns its mask.
    peer: Callable[[Any, Any], list[tuple[str, Any]]] = field(default=lambda peer, queries: [])


Maker = Callable[[int], Search]
"""Takes the number of a query, which a lone search uses. Each call makes other filters."""


class Day:
    def __init__(self, options: argparse.Namespace, akin: Akin, folder: Path) -> None:
        self.options, self.akin, self.folder = options, akin, folder
        self.files = RowFiles(options, folder, grows=True)
        self.rows, self.count = self.files.rows(), self.files.count
        self.attributes = where.Attributes(self.count)
        self.columns = self.attributes.columns
        self.random = np.random.default_rng(2)
        self.tenants = itertools.cycle(self.random.permutation(TENANTS).tolist())
        self.last_owner: int | None = None
        self.baselines: dict[str, float] = {}
        self.exact = np.empty((len(CHECKED), self.count))
        self.peer: Any = None
        self.client = connect(akin.socket)

    def load(self, with_numbered: bool) -> None:
        """The client waits more quickly in a process with one thread, so these threads end."""
        with ThreadPoolExecutor(3 + len(os.sched_getaffinity(0))) as threads:
            lasting = ["--ephemeral"] * self.options.ephemeral
            jobs = [
                threads.submit(self.add, "rows", self.attributes.labels, *lasting),
                threads.submit(self.load_peer),
                *(threads.submit(self.score, first) for first in range(0, self.count, CHUNK_ROWS)),
            ]
            if with_numbered:
                self.add("numbered", self.attributes.numbers, "--ephemeral")
        for job in jobs:
            job.result()
        self.client.add("tenant", self.rows[: self.tenant_rows], metric="dot", ephemeral=True)
        self.akin.await_full_speed()

    @property
    def tenant_rows(self) -> int:
        return max(int(self.count) // TENANTS, DOCUMENT_ROWS)

    def add(self, name: str, lines: Callable[[slice], bytes], *options: str) -> None:
        meta = self.folder / f"{name}.jsonl"
        self.attributes.save(lines, meta)
        self.files.add_to(self.akin, "--meta", meta, *options, name=name)
        meta.unlink()

    def load_peer(self) -> None:
        if importlib.util.find_spec("torch") and not self.options.no_peer:
            from filter_peer import Peer

            self.peer = Peer(self.rows, self.columns, K)

    def score(self, first: int) -> None:
        own = slice(first, first + CHUNK_ROWS)
        queries = self.files.queries[CHECKED].astype(float)
        # BLAS would start threads of its own from each of these.
        self.exact[:, own] = np.einsum("rd,qd->qr", self.rows[own].astype(float), queries)

    # ---- Searches ----

    def unfiltered(self, query: int, name: str = "rows", count: int = 1) -> Search:
        own = slice(query, query + 1) if count == 1 else slice(0, count)
        rows = self.tenant_rows if name == "tenant" else self.count
        search = Search(name, own, {}, lambda _: np.arange(self.count) < rows)
        if name == "rows":
            search.peer = lambda peer, queries: peer.unfiltered(queries)
        return search

    def lone(self, make: Callable[[], Condition], name: str = "rows") -> Maker:
        def search(query: int) -> Search:
            condition = make()
            return Search(
                name,
                slice(query, query + 1),
                {"where": condition.where},
                lambda _: condition.mask(self.columns),
                lambda peer, queries: peer.filtered(queries, condition),
            )

        return search

    def tenant(self) -> Condition:
        """After a write, the tenant to whom it gave a document must see that."""
        owner, self.last_owner = self.last_owner, None
        return where.equal("tenant", next(self.tenants) if owner is None else owner)

    def time(self, passing: float = 0.5) -> int:
        return FIRST_TIME + int(SECONDS * (1 - passing + self.random.uniform(-0.01, 0.01)))

    def half(self) -> Condition:
        return where.since(self.time())

    def tag(self) -> Condition:
        return where.tagged(int(self.random.integers(TAGS)))

    def document(self) -> int:
        return int(self.random.integers(self.count // DOCUMENT_ROWS))

    def paths(self, count: int) -> Condition:
        bounds = self.random.uniform(10, 13, count).tolist()
        return reduce(operator.and_, itertools.starmap(where.above, enumerate(bounds)))

    def each_own(self, name: str, kinds: int, _: int) -> Search:
        values = np.fromiter(self.tenants, np.int32, BATCH) % kinds
        conditions = [where.equal(name, value) for value in values.tolist()]
        return Search(
            "rows",
            slice(0, BATCH),
            {"filters": [{"where": condition.where} for condition in conditions]},
            lambda place: conditions[place].mask(self.columns),
            lambda peer, queries: peer.each_equal(queries, name, values),
        )

    def excluding(self, name: str, best: int, form: Callable[[Any], Any]) -> Maker:
        """Each query excludes so many of its own best rows, and others at random."""
        seen = self.client.search("numbered", self.files.queries[:BATCH], best).padded()[0]

        def search(_: int) -> Search:
            others = self.random.integers(self.count, size=(BATCH, EXCLUDED - best))
            rows = self.random.permuted(np.hstack([seen, others]), axis=1)
            return Search(
                name,
                slice(0, BATCH),
                {"filters": [{"exclude": form(own)} for own in rows]},
                lambda place: np.bincount(rows[place], minlength=self.count) == 0,
                lambda peer, queries: peer.excluding(queries, rows),
            )

        return search

    # ---- Checking and timing ----

    def check(self, search: Search, place: int, rows: Any, scores: Any, error: float) -> None:
        exact = self.exact[CHECKED.index(search.queries.start + place)]
        passing = search.passing(place)
        candidates = exact[passing]
        wanted = -np.sort(np.partition(-candidates, K)[:K] if len(candidates) > K else -candidates)
        error *= np.abs(wanted).max(initial=1)
        if not (
            len(set(rows)) == len(rows) == len(wanted)
            and passing[rows].all()
            and np.allclose(scores, wanted, 0, error)
            and np.allclose(exact[rows], wanted, 0, 2 * error)
        ):
            raise ValueError(f"the rows {rows} with {scores} are wrong; the best are {wanted}")

    def checked_places(self, search: Search) -> range:
        return range(0, search.queries.stop - search.queries.start, CHECKED.step)

    def call(self, search: Search) -> Callable[[], Results]:
        queries = self.files.queries[search.queries]
        return partial(self.client.search, search.name, queries, K, **search.options)

    def check_own(self, search: Search, results: Results) -> None:
        for place in self.checked_places(search):
            rows = [where.row_of(id) for id in results[place].ids.tolist()]
            self.check(search, place, rows, results[place].scores, OWN_ERROR)

    def median_ms(self, prepare: Callable[[int], Callable[[], object]], seconds: float) -> float:
        samples: list[float] = []
        end = time.perf_counter() + seconds
        while not samples or time.perf_counter() < end:
            call = prepare(len(samples) % len(self.files.queries))
            began = time.perf_counter()
            call()
            samples.append(time.perf_counter() - began)
        return 1000 * median(samples)

    def own_ms(self, make: Maker) -> float:
        """The first check also warms up. The last sees whatever the timed calls have left."""
        search = make(CHECKED[0])
        self.check_own(search, self.call(search)())
        ms = self.median_ms(lambda query: self.call(make(query)), self.options.seconds)
        if ms < 1000 * self.options.seconds:
            search = make(CHECKED[1])
            self.check_own(search, self.call(search)())
        return ms

    def peer_ms(self, make: Maker) -> dict[str, float]:
        def way(nth: int, query: int) -> Any:
            search = make(query)
            return search.peer(self.peer, self.files.queries[search.queries])[nth][1]

        times: dict[str, float] = {}
        search = make(CHECKED[0])
        ways = search.peer(self.peer, self.files.queries[search.queries]) if self.peer else []
        for nth, (name, call) in enumerate(ways):
            scores, rows = (each[0].numpy() for each in call())
            is_hit = np.isfinite(scores)
            self.check(search, 0, rows[is_hit].tolist(), scores[is_hit], PEER_ERROR)
            ms = self.median_ms(partial(way, nth), self.options.seconds / 4)
            times[name] = min(ms, times.get(name, ms))
        return times

    def baseline(self, name: str, count: int) -> float:
        if (key := f"{name} {count}") not in self.baselines:
            self.baselines[key] = self.own_ms(partial(self.unfiltered, name=name, count=count))
        return self.baselines[key]

    # ---- Lines ----

    def compare(self, make: Maker, with_peer: bool = True) -> str:
        search = make(0)
        baseline = self.baseline(search.name, search.queries.stop)
        is_baseline = with_peer and not search.options
        ms = baseline if is_baseline else self.own_ms(make)
        line = f"{ms:8.3f} ms" + ("" if is_baseline else f", {ms / baseline:.2f} x unfiltered")
        for name, other in self.peer_ms(make).items() if with_peer else ():
            line += f"; {name} {other:.3f} ms ({other / ms:.2f} x)"
        return line

    def first_use(self, make: Callable[[], Condition]) -> str:
        search, bystander = self.lone(make)(CHECKED[0]), self.call(self.unfiltered(0))

        def timed(call: Callable[[], Results]) -> tuple[float, Results]:
            began = time.perf_counter()
            results = call()
            return 1000 * (time.perf_counter() - began), results

        with ThreadPoolExecutor(2) as threads:
            list(threads.map(timed, [bystander] * 8))  # This opens the second connection.
            first = threads.submit(timed, self.call(search))
            waits = [timed(bystander)[0]]
            while not first.done():
                waits.append(timed(bystander)[0])
        ms, results = first.result()
        self.check_own(search, results)
        return f"{ms:8.3f} ms; another client's slowest query meanwhile {max(waits):.3f} ms"

    def connections(self, has_filters: bool) -> str:
        plan = ["--queries", self.files.query_file, "--batch", 1, "--clients", CONNECTIONS]
        if has_filters:
            file = self.folder / "filters.jsonl"
            file.write_text("".join(f"{json.dumps(self.tenant().where)}\n" for _ in range(TENANTS)))
            plan += ["--filters", file]
        (timing,) = self.akin.run("bench", "rows", *plan, "--seconds", 2 * self.options.seconds)
        return f"{timing['median_ms']:8.3f} ms, {timing['queries_per_second']:,.0f} a second"

    def replacement(self) -> Callable[[], None]:
        """Prepare a write that gives a document to another tenant, at another time."""
        document = self.document()
        own = slice(document * DOCUMENT_ROWS, (document + 1) * DOCUMENT_ROWS)
        self.columns["tenant"][own] = self.last_owner = next(self.tenants)
        self.columns["time"][own] = FIRST_TIME + self.random.integers(SECONDS)
        labels = [json.loads(line) for line in self.attributes.labels(own).splitlines()]
        ids, vectors = [each.pop("id") for each in labels], np.array(self.rows[own])
        old = where.equal("doc", document).where

        def write() -> None:
            if self.client.add("rows", vectors, ids, labels, replace_where=old).rows != self.count:
                raise ValueError("the write has changed the number of rows")

        return write

    def replacing(self) -> str:
        self.replacement()()
        ms = self.median_ms(lambda _: self.replacement(), self.options.seconds)
        search = self.lone(self.tenant)(CHECKED[0])
        self.check_own(search, self.call(search)())
        return f"{ms:8.3f} ms" + (", but not durably" if self.options.ephemeral else "")

    def after_write(self, make: Maker) -> str:
        def search(query: int) -> Search:
            self.replacement()()
            return make(query)

        return self.compare(search, with_peer=False)

    def lines(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """First uses come first. Writes come last, since PyTorch's columns do not follow them."""
        half, compare = self.half, self.compare
        for name, condition in {
            "tenant": self.tenant,
            "time": half,
            "date": lambda: where.since_date(self.time()),
            "tags": self.tag,
            "doc": lambda: where.equal("doc", self.document()),
        }.items():
            yield f"first use of {name}", partial(self.first_use, condition)

        usual: dict[str, Maker] = {
            "unfiltered": self.unfiltered,
            "a tenant": self.lone(self.tenant),
            "a range that half pass": self.lone(half),
            "tenant, range and tag": self.lone(lambda: self.tenant() & half() & self.tag()),
        }
        further: dict[str, Maker] = {
            "a range of dates": self.lone(lambda: where.since_date(self.time())),
            "a range that 99% pass": self.lone(lambda: where.since(self.time(0.99))),
            "a tag": self.lone(lambda: self.tag() & where.since(self.time(0.99))),
            "a tenant's rows kept apart": partial(self.unfiltered, name="tenant"),
        }
        for title, make in (usual | further).items():
            yield f"one query, {title}", partial(compare, make)

        batches: dict[str, Maker] = {
            "unfiltered": partial(self.unfiltered, count=BATCH),
            "a tenant each": partial(self.each_own, "tenant", TENANTS),
            f"{LARGE_TENANTS} large tenants": partial(self.each_own, "org", LARGE_TENANTS),
        }
        for title, make in batches.items():
            yield f"{BATCH} queries, {title}", partial(compare, make)

        def excluding(*how: Any) -> str:
            return compare(self.excluding(*how))

        for title, how in {
            "integers in arrays": ("numbered", K, np.asarray),
            "integers in lists": ("numbered", K, np.ndarray.tolist),
            "strings": ("rows", K, lambda rows: list(map(where.id_of, rows.tolist()))),
            "all their best, in arrays": ("numbered", EXCLUDED, np.asarray),
        }.items():
            yield f"{BATCH} excluding {EXCLUDED}, {title}", partial(excluding, *how)

        yield f"{CONNECTIONS} connections, unfiltered", partial(self.connections, False)
        yield f"{CONNECTIONS} connections, a tenant each", partial(self.connections, True)
        for count in (1, 8, 9, where.PATHS):
            make = self.lone(partial(self.paths, count), "numbered")
            yield f"paths: {count}", partial(compare, make, False)

        yield f"replacing a document's {DOCUMENT_ROWS} rows", self.replacing
        for title, make in usual.items():
            yield f"after a write, {title}", partial(self.after_write, make)


def give_up(*_: object) -> None:
    raise RuntimeError("it took longer than --patience")


def measure(options: argparse.Namespace, folder: Path) -> int:
    """Return the number of lines that failed."""
    began, failures = time.perf_counter(), 0
    akin = Akin(options.build, folder)
    with akin.daemon(options.set):
        day = Day(options, akin, folder)
        lines = {t: line for t, line in day.lines() if any(o in t for o in options.only or [""])}
        day.load(with_numbered=any("excluding" in title or "paths" in title for title in lines))
        device = akin.run("status")[0]["device"]
        print(f"{device}: {day.files}, ready in {time.perf_counter() - began:.1f} s", flush=True)
        signal.signal(signal.SIGALRM, give_up)
        for title, line in lines.items():
            signal.alarm(options.patience)
            try:
                outcome = line()
            except Exception as error:
                outcome, failures = f"FAILED: {error!r}", failures + 1
            signal.alarm(0)
            print(f"{title:45}{outcome}", flush=True)
    print(f"{time.perf_counter() - began:.1f} s in all")
    return failures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--folder", help="on the disk to be measured (default: $TMPDIR)")
    add_row_options(parser, rows_help="beyond the real rows, more are grown with PyTorch")
    parser.add_argument("--only", action="append", metavar="TEXT", help="lines whose title has it")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each timing")
    parser.add_argument("--patience", type=int, default=15, help="seconds before a line fails")
    parser.add_argument("--ephemeral", action="store_true", help="store nothing, and load sooner")
    parser.add_argument("--no-peer", action="store_true", help="leave PyTorch out")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    options = parser.parse_args()
    options.rows -= options.rows % 64  # PyTorch selects among 64 strides.
    return options


if __name__ == "__main__":
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        raise SystemExit(measure(arguments, Path(scratch)) > 0)
