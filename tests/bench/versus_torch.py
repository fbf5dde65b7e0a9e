#!/usr/bin/env python3
"""Time akin through its socket beside PyTorch in process, on the same card, rows and queries.

Both sides take float32 queries from pinned host memory and leave ids and scores in host memory.
The answers that were timed are checked against float64. cases.py lists what is timed.
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cases import Case, Line, all_cases
from datasets import CHUNK_VALUES
from library import Client
from programs import Akin, TracedDaemon
from results import Result, cells, tables
from torch import Tensor
from torch_peers import Ceilings, measure_ceilings, peer_ms, product_ms, tf32_peer_ms

NAME = "rows"
QUERY_POOL = 1024
CHECKED_QUERIES = 32
WARM_CALLS, TRACED_CALLS = 30, 9
"""The first searches show the daemon which width and form of the screen are fastest."""

Answers = dict[int, tuple[Any, Any]]
"""The ids and scores of some queries of the pool."""


def stored_chunks(case: Case) -> Iterator[Tensor]:
    return (chunk.to(getattr(torch, case.type)) for chunk in case.data.chunks())


def exact_scores(case: Case, queries: Tensor) -> Tensor:
    """[queries, rows], greater being better."""
    wide, parts = queries.to("cuda", torch.float64), []
    for rows in (chunk.double() for chunk in stored_chunks(case)):
        scores = -torch.cdist(wide, rows) if case.metric == "l2" else wide @ rows.t()
        if case.metric == "cosine":
            scores /= wide.norm(dim=1)[:, None] * rows.norm(dim=1)
        parts.append(scores.float())
    return torch.cat(parts, 1)


def check_answers(case: Case, queries: Tensor, answers: Answers) -> None:
    scores = exact_scores(case, queries[list(answers)])
    ids, found = (torch.tensor(np.stack(x)).cuda() for x in zip(*answers.values(), strict=True))
    ids -= case.first_id
    found = -found if case.metric == "l2" else found
    # Another order of float64 additions may round to the next float32, and so swap near ties.
    for expected in (scores.gather(1, ids), scores.topk(ids.shape[1]).values):
        if not torch.allclose(found, expected, rtol=2**-23, atol=0):
            raise SystemExit(f"{case.title}: akin's answers are not those of float64")
    if (ids.sort().values.diff() == 0).any():
        raise SystemExit(f"{case.title}: akin has returned a row twice")


class Searcher:
    """A connection, with shared buffers for rows and queries."""

    def __init__(self, akin: Akin) -> None:
        self.akin = akin
        self.client = client = Client(akin.build, akin.socket)
        self.space = client.shared(np.zeros(CHUNK_VALUES, np.float32))

    def put(self, values: Tensor) -> Any:
        dtype = str(values.dtype).removeprefix("torch.")
        shared = self.space.view(dtype)[: values.numel()].reshape(values.shape)
        torch.from_numpy(shared).copy_(values)
        return shared

    @contextmanager
    def holding(self, case: Case, queries: Tensor) -> Iterator[None]:
        self.client.create(NAME, case.data.dim, case.type, case.metric, case.host_rows)
        self.client.write(NAME, map(self.put, stored_chunks(case)), case.first_id)
        self.queries = self.put(queries)
        self.akin.await_full_speed()
        yield
        self.client.call("akin_drop", NAME)()

    def searches(self, line: Line) -> Iterator[tuple[int, Any]]:
        """Go round the pool, so that a small batch is not one lucky query over and over."""
        firsts = range(0, QUERY_POOL, line.queries)
        return itertools.cycle(
            (first, self.client.search(NAME, self.queries[first : first + line.queries], line.k))
            for first in firsts
        )

    def time_ms(self, line: Line, seconds: float) -> tuple[float, Answers]:
        samples: list[float] = []
        answers: Answers = {}
        stride, end = QUERY_POOL // CHECKED_QUERIES, time.perf_counter() + seconds
        for first, search in self.searches(line):
            began = time.perf_counter()
            search()
            samples.append(time.perf_counter() - began)
            for query in range(-first % stride, line.queries, stride):
                answers[first + query] = search.hits_of(query)
            search.free()
            if began > end and len(samples) > WARM_CALLS + 5:
                break
        return 1000 * statistics.median(samples[WARM_CALLS:]), answers


def share_of_ceiling(result: Result, ceilings: Ceilings) -> str:
    values = result.case.data.count * result.columns
    reading = values / ceilings.bytes_per_ms
    multiplying = 2 * values * result.line.queries / ceilings.int8_operations_per_ms
    limit = "memory" if reading > multiplying else "int8"
    return f"{max(reading, multiplying) / result.own_ms:.0%} of {limit}"


class Bench:
    """The daemons for one choice of screen."""

    def __init__(self, options: argparse.Namespace, screen: str, stack: ExitStack) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = ["daemon.backend=cuda", f"cuda.screen={screen}", *options.set]
        if "host" in options.parts:
            settings.append("memory.host_limit=40GiB")
        self.seconds: float = options.seconds
        self.akin = Akin(options.build, folder)
        stack.enter_context(self.akin.daemon(settings))
        self.searcher = Searcher(self.akin)
        self.traced = None
        if options.kernels:
            other = Akin(options.build, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            daemon = stack.enter_context(TracedDaemon(options.build, other.socket, settings))
            self.traced = daemon, Searcher(other)

    def work_done(self) -> Any:
        counts = self.akin.run("status")[0]["search"]
        return np.array([counts["rescored_rows"], counts["screened_columns"], counts["queries"]])

    def time_line(self, case: Case, line: Line, queries: Tensor) -> Result:
        before = self.work_done()
        own_ms, answers = self.searcher.time_ms(line, self.seconds)
        rescored, columns, asked = self.work_done() - before
        check_answers(case, queries, answers)
        return Result(case, line, own_ms, rescored / asked, columns / asked)

    def time_kernels(self, case: Case, queries: Tensor, results: list[Result]) -> None:
        if not self.traced:
            return
        daemon, searcher = self.traced
        with searcher.holding(case, queries):
            for result in results:
                searcher.time_ms(result.line, self.seconds / 4)
                traces = []
                for _, search in itertools.islice(searcher.searches(result.line), TRACED_CALLS):
                    traces.append(daemon.trace(search))
                    search.free()
                for name in traces[0]:
                    result.kernels_us[name] = statistics.median(t.get(name, 0) for t in traces)

    def time_peer(self, case: Case, queries: Tensor, results: list[Result]) -> None:
        rows = torch.cat(list(stored_chunks(case)))
        for result in results:
            batch, k = queries[: result.line.queries], result.line.k
            result.other_ms = peer_ms(rows, k, batch, self.seconds)
            result.product_ms = product_ms(rows, batch, self.seconds / 2)
            if case.type == "float32":
                result.tf32_ms = tf32_peer_ms(rows, k, batch, self.seconds)

    def time_case(self, case: Case) -> list[Result]:
        queries = case.data.queries(QUERY_POOL).float().cpu().pin_memory()
        with self.searcher.holding(case, queries):
            results = [self.time_line(case, line, queries) for line in case.lines]
        if case.has_peer:
            self.time_peer(case, queries, results)
        torch.cuda.empty_cache()
        if case.has_peer or case.baseline:
            self.time_kernels(case, queries, results)
        return results


def run(options: argparse.Namespace, ceilings: Ceilings) -> Iterator[Result]:
    cases = [case for case in all_cases(options.real, options.files) if case.part in options.parts]
    baselines: dict[Case, list[Result]] = {}
    for screen in dict.fromkeys(case.screen for case in cases):
        with ExitStack() as stack:
            bench = Bench(options, screen, stack)
            for case in (c for c in cases if c.screen == screen and options.only in c.title):
                if case.baseline and case.baseline not in baselines:
                    baselines[case.baseline] = bench.time_case(case.baseline)
                for nth, result in enumerate(bench.time_case(case)):
                    if case.baseline:
                        result.other_ms = baselines[case.baseline][nth].own_ms
                    elif case.part != "hard":
                        result.share = share_of_ceiling(result, ceilings)
                    yield result


def parse_arguments() -> argparse.Namespace:
    parts = ["real", "grown", *dict.fromkeys(case.part for case in all_cases(None, []))]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--out", type=Path, default=Path("build/bench"), help="a folder")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their title")
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="what real_rows.py has written")
    parser.add_argument(
        "--files",
        nargs=2,
        type=Path,
        action="append",
        default=[],
        metavar=("ROWS.npy", "QUERIES.npy"),
        help="more data, to be timed beside PyTorch and beside Gaussian rows of its shape",
    )
    parser.add_argument("--kernels", action="store_true", help="time each kernel with events too")
    parser.add_argument("--seconds", type=float, default=0.4, help="for each timing")
    parser.add_argument("--set", action="append", default=[], help="a setting for akind")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    ceilings = measure_ceilings(options.seconds)
    card = torch.cuda.get_device_name()
    heading = (
        f"{card}, PyTorch {torch.__version__}. It reads {ceilings.bytes_per_ms / 1e6:.0f} GB/s, and"
        f" its int8 rate is taken as {ceilings.int8_operations_per_ms / 1e9:.0f} TOP/s."
        " Searches are in milliseconds, kernels in microseconds.\n"
    )
    print(heading)
    options.out.mkdir(parents=True, exist_ok=True)
    results = []
    for result in run(options, ceilings):
        results.append(result)
        print(" | ".join(cells(result)), flush=True)
        (options.out / "search.md").write_text(f"{heading}\n{tables(results)}")


if __name__ == "__main__":
    main()
