#!/usr/bin/env python3
"""Time the kernel library on a GPU, beside PyTorch and the card's measured bandwidth.

Each result is held to PyTorch's. Both sides are timed with events on the device, run after run, and
give the median. Bandwidth is that of a copy of 2^26 f32 within the card, in bytes read and written.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import prod
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from programs import Akin
from results import figure, markdown
from torch import Tensor
from torch_peers import time_ms

from akin_client import Chain, Client, connect

RUNS, TURNS, SIDE, ROW = 30, 5, 1 << 13, 1 << 10
TYPES = {"f32": torch.float32, "f64": torch.float64, "f16": torch.float16}
TOLERANCES = {"f32": 2e-3, "f64": 1e-6, "f16": 2e-3}


@dataclass
class Case:
    label: str
    kernel: str
    shapes: list[tuple[int, ...]]
    peer: Callable[..., Tensor]
    params: dict[str, Any]


def case(label: str, shapes: list[Any], peer: Callable[..., Tensor], **params: Any) -> Case:
    return Case(label, label.split(",")[0], shapes, peer, params)


def memory_bound_cases(type: str) -> Iterator[Case]:
    square, rows = (SIDE, SIDE), (SIDE * SIDE // ROW, ROW)
    for name in ("add", "sub", "mul", "div", "eq", "lt"):
        yield case(name, [square, square], getattr(torch, name))
    yield case("add, of a row", [square, (SIDE,)], torch.add)
    yield case("axpy", [square, square], lambda x, y: torch.add(y, x, alpha=2), alpha=2)
    for name in ("relu", "sigmoid", "tanh"):
        yield case(name, [square], getattr(torch, name))
    for name in ("sum", "mean", "min", "max", "norm"):
        yield case(name, [square], getattr(torch, name))
    for name, peer in (("sum", torch.sum), ("max", torch.amax), ("norm", torch.norm)):
        yield case(f"{name}, of rows", [rows], partial(peer, dim=1), axis=1)
        yield case(f"{name}, of columns", [square], partial(peer, dim=0), axis=0)
    yield case("softmax", [rows], partial(torch.softmax, dim=1))
    yield case("normalize", [rows], F.normalize)
    yield case("masked_mean_pool", [(512, 128, ROW), (512, 128)], pool)
    yield case(
        "fill",
        [],
        lambda: torch.ones(square, dtype=TYPES[type], device="cuda"),
        shape=square,
        type=type,
        value=1,
    )
    yield case("cast, to f16", [square], torch.Tensor.half, type="f16")
    yield case("transpose", [square], lambda x: x.t().contiguous())
    yield case("broadcast", [(SIDE,)], lambda x: x.expand(square).contiguous(), shape=square)


def awkward_cases() -> Iterator[Case]:
    def rows(length: int) -> list[Any]:
        return [(SIDE * SIDE // length, length)]

    for length in (33, 1023, 65536):
        yield case(f"softmax, rows of {length}", rows(length), partial(torch.softmax, dim=1))
    yield case("normalize, rows of 65536", rows(65536), F.normalize)
    yield case("sum, rows of 3", rows(3), partial(torch.sum, dim=1), axis=1)
    yield case("transpose, rows of 3", rows(3), lambda x: x.t().contiguous())


def other_cases() -> Iterator[Case]:
    images = (1024, 64, 32, 32)
    yield case("gemm, 256 of 512³", [(256, 512, 512)] * 2, torch.bmm)
    yield case("conv2d, 3×3", [images, (64, 64, 3, 3)], partial(F.conv2d, padding=1), padding=1)
    yield case("max_pool2d", [images], partial(F.max_pool2d, kernel_size=2), kernel_size=2)
    yield case("avg_pool2d", [images], partial(F.avg_pool2d, kernel_size=2), kernel_size=2)
    yield case("fft, of 1024", [(SIDE * SIDE // ROW, ROW)], torch.fft.fft)


def pool(x: Tensor, mask: Tensor) -> Tensor:
    return (x * mask.unsqueeze(-1)).sum(1) / mask.sum(1, keepdim=True).clamp(min=1e-9)


def seconds_on_card(call: Callable[[], object]) -> float:
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(RUNS + 1)]
    call()
    marks[0].record()
    for mark in marks[1:]:
        call()
        mark.record()
    torch.cuda.synchronize()
    return 1e-3 * median(float(a.elapsed_time(b)) for a, b in pairwise(marks))


class Bench:
    def __init__(self, client: Client) -> None:
        self.client = client
        values = torch.randn(3, SIDE * SIDE, device="cuda")
        values[values.abs() < 1e-3] = 1  # Nothing is divided by 0.
        # As f16 they travel quickly, and each side widens the same values.
        self.halves = values.half().cpu().numpy()
        copy = partial(values[1].copy_, values[0])
        self.bandwidth = 2 * values[0].nbytes / seconds_on_card(copy)

    def drawn(self, nth: int, shape: tuple[int, ...]) -> Any:
        return self.halves[nth, : prod(shape)].reshape(shape)

    def time(self, case: Case, type: str) -> tuple[float, float, int]:
        """Return akin's seconds, PyTorch's, and the fewest bytes that either must move."""
        given = [self.drawn(nth, shape) for nth, shape in enumerate(case.shapes)]
        inputs = [torch.from_numpy(each).to("cuda", TYPES[type]) for each in given]
        expected = case.peer(*inputs)
        casts = [Chain("cast", each, type=type) for each in given]
        chain = Chain(case.kernel, *casts, **case.params).then("cast", type="f64")

        # A random projection of an error is about as large as its norm.
        weights, real = self.drawn(2, tuple(expected.shape)), expected.real.double()
        profile = self.client.run(chain.then("mul", weights).then("sum"), profile=RUNS)
        projection = (real * torch.from_numpy(weights).to("cuda")).sum()
        if not abs(float(profile.result) - float(projection)) <= TOLERANCES[type] * real.norm():
            raise SystemExit(f"akin disagrees with PyTorch on {case.label}, in {type}")
        moved = sum(each.nbytes for each in [*inputs, expected])
        return profile.seconds[len(given)], seconds_on_card(partial(case.peer, *inputs)), moved

    def memory_bound(self, cases: Callable[[str], Iterator[Case]]) -> str:
        rows: dict[str, list[str]] = {}
        for type in ("f32", "f64"):
            for each in cases(type):
                own, peer, moved = self.time(each, type)
                share = moved / own / self.bandwidth
                rows.setdefault(each.label, [each.label]).extend(
                    [f"{1e6 * own:.0f}", f"{share:.0%}", f"{1e6 * peer:.0f}"]
                )
        heading = [
            "Kernel",
            "f32, µs",
            "Of bandwidth",
            "PyTorch",
            "f64, µs",
            "Of bandwidth",
            "PyTorch",
        ]
        return markdown(heading, list(rows.values()))

    def products(self) -> str:
        rows = []
        for side in (SIDE, SIDE // 4):
            for type, tf32 in (("f32", False), ("f32", True), ("f64", False), ("f16", False)):
                torch.set_float32_matmul_precision("high" if tf32 else "highest")
                # The card's clock sags and recovers under such work, so the two take turns.
                product = case("gemm", [(side, side)] * 2, torch.mm, tf32=tf32)
                turns = [self.time(product, type) for _ in range(TURNS)]
                own, peer = (median(turn[nth] for turn in turns) for nth in (0, 1))
                label = type + ", tf32" * tf32
                times = [figure(1e3 * own), figure(1e3 * peer), f"{own / peer:.2f}"]
                rows.append([f"{side}³", label, *times, figure(2e-12 * side**3 / own)])
        return markdown(["gemm", "Type", "ms", "PyTorch", "Ratio", "TFLOP/s"], rows)

    def others(self) -> str:
        torch.set_float32_matmul_precision("highest")
        torch.backends.cudnn.allow_tf32 = False
        times = {each.label: self.time(each, "f32")[:2] for each in other_cases()}
        rows = [[label, *(figure(1e3 * each) for each in pair)] for label, pair in times.items()]
        return markdown(["f32", "ms", "PyTorch"], rows)

    def embedding(self) -> str:
        """The worked example, as its client sees it."""
        rng = np.random.default_rng(1)
        self.client.add("texts", self.halves[0].reshape(-1, 256), ephemeral=True)
        tokens, mask = rng.normal(size=(1, 32, 384)).astype(np.float32), np.ones((1, 32), bool)
        projection = rng.normal(size=(256, 384)).astype(np.float32)
        pooled = Chain("masked_mean_pool", tokens, mask)
        chain = pooled.then("gemm", projection, trans_b=True).then("normalize")
        query = self.client.run(chain)
        chained, plain = (
            time_ms(partial(self.client.search, "texts", each), 1) for each in (chain, query)
        )
        return f"A search takes {figure(chained)} ms with its chain, and {figure(plain)} without.\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--set", action="append", default=[], help="a setting of the daemon")
    args = parser.parse_args()
    torch.manual_seed(1)
    with tempfile.TemporaryDirectory() as folder:
        akin = Akin(args.build, Path(folder))
        with akin.daemon(["daemon.backend=cuda", "memory.limit=16GiB", *args.set]):
            bench = Bench(connect(str(akin.socket)))
            print(f"{torch.cuda.get_device_name()}: {bench.bandwidth / 1e9:.0f} GB/s\n")
            print(bench.memory_bound(memory_bound_cases), flush=True)
            print(bench.memory_bound(lambda _: awkward_cases()), flush=True)
            for part in (bench.products, bench.others, bench.embedding):
                print(part(), flush=True)


if __name__ == "__main__":
    main()
