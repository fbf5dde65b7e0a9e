#!/usr/bin/env python3
"""What Dask adds to a call, with three daemons and three worker processes on this host."""

import argparse
import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import distributed
import numpy as np

from akin_client import Daemon
from akin_client.dask import Cluster

DIM, BATCH_ROWS = 768, 50_000


def seconds(call: Callable[[], object], times: int) -> float:
    marks = [time.perf_counter()]
    for _ in range(times):
        call()
        marks.append(time.perf_counter())
    return float(median(np.diff(marks)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    akind = parser.parse_args().build / "akind"
    rows = np.random.default_rng(1).standard_normal((BATCH_ROWS, DIM), np.float32).astype("f2")
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(Daemon(akind=akind)).socket for _ in range(3)]
        dask = distributed.Client(n_workers=3, dashboard_address="127.0.0.1:0")
        cluster = Cluster(stack.enter_context(dask), sockets.__getitem__)
        cluster.create("rows", DIM, type="f16")
        cluster.add("rows", rows[:64], range(64))
        print(f"a lone query: {1e3 * seconds(lambda: cluster.search('rows', rows[0]), 200):.0f} ms")
        add = seconds(lambda: cluster.add("rows", rows, range(BATCH_ROWS)), 5)
        print(f"adding {BATCH_ROWS} rows: {add:.2f} s, {rows.nbytes / add / 1e6:.0f} MB/s")


if __name__ == "__main__":
    main()
