#!/usr/bin/env python3
"""What a lone query costs from akin_client, over the same one from libakin.

The clients take short turns, so that the host's other work falls on all of them alike.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from programs import Akin

from akin_client import aio, connect

NAME = "rows"
TURN_SECONDS = 0.05


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--rows", type=int, default=64)
    parser.add_argument("--dim", type=int, default=768)
    parser.add_argument("--turns", type=int, default=60)
    args = parser.parse_args()
    rng = np.random.default_rng(1)
    rows, queries = (rng.standard_normal((n, args.dim), np.float32) for n in (args.rows, 1024))

    def from_c() -> float:
        (timing,) = akin.run("bench", NAME, "--batch", 1, "--seconds", TURN_SECONDS)
        return float(timing["median_ms"]) / 1e3

    async def from_python(suspends: bool) -> float:
        times: list[float] = []
        end = time.perf_counter() + TURN_SECONDS
        while (started := time.perf_counter()) < end:
            query = queries[len(times) % len(queries)]
            await suspending.search(NAME, query) if suspends else blocking.search(NAME, query)
            times.append(time.perf_counter() - started)
        return median(times)

    with tempfile.TemporaryDirectory() as folder:
        akin = Akin(args.build, Path(folder))
        with akin.daemon([]), connect(akin.socket) as blocking:
            suspending = aio.AsyncClient(akin.socket)
            blocking.add(NAME, rows, ephemeral=True)
            turns = [
                (from_c(), asyncio.run(from_python(False)), asyncio.run(from_python(True)))
                for _ in range(args.turns)
            ]
    times = 1e6 * np.array(turns)
    for name, own in zip(("libakin", "blocking", "asyncio"), times.T, strict=True):
        low, middle, high = np.percentile(own - times[:, 0], (25, 50, 75))
        print(f"{name:8} {np.median(own):4.0f} µs, {middle:+.0f} (quartiles {low:.0f}, {high:.0f})")


if __name__ == "__main__":
    main()
