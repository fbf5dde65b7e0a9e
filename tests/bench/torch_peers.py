"""What a user would run in process instead of akin, and what the card can do at the most."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

STRIDES = 64


def best_of_all(scores: Tensor, k: int) -> list[Tensor]:
    best = torch.topk(scores, k)
    return [best.values.to("cpu"), best.indices.to("cpu")]


def best_by_groups(scores: Tensor, k: int) -> list[Tensor]:
    """Select among strided groups first, so that topk sees a 64th of the scores."""
    width = scores.shape[1] // STRIDES
    scores = scores.unflatten(1, (STRIDES, width))
    groups = torch.topk(torch.amax(scores, 1), k).indices
    members = torch.gather(scores, 2, groups.unsqueeze(1).expand(-1, STRIDES, -1))
    best = torch.topk(members.flatten(1), k)
    ids = torch.gather(groups, 1, best.indices % k) + best.indices // k * width
    return [best.values.to("cpu"), ids.to("cpu")]


def whole_matrix(rows: Tensor, k: int, queries: Tensor) -> list[Tensor]:
    return best_of_all(torch.mm(queries.to("cuda").to(rows.dtype), rows.t()), k)


def group_maxima(rows: Tensor, k: int, queries: Tensor) -> list[Tensor]:
    return best_by_groups(torch.mm(queries.to("cuda").to(rows.dtype), rows.t()), k)


def time_ms(call: Callable[[], object], seconds: float) -> float:
    for _ in range(3):
        call()
    samples: list[float] = []
    total = 0.0
    while total < seconds:
        began = time.perf_counter()
        call()
        samples.append(time.perf_counter() - began)
        total += samples[-1]
    return 1000 * statistics.median(samples)


def time_on_card_ms(call: Callable[[], object], seconds: float) -> float:
    return time_ms(lambda: (call(), torch.cuda.synchronize()), seconds)


def peer_ms(rows: Tensor, k: int, queries: Tensor, seconds: float) -> float:
    return min(
        time_ms(lambda: whole_matrix(rows, k, queries), seconds / 2),
        time_ms(lambda: group_maxima(rows, k, queries), seconds),
    )


def tf32_peer_ms(rows: Tensor, k: int, queries: Tensor, seconds: float) -> float:
    torch.set_float32_matmul_precision("high")
    try:
        return peer_ms(rows, k, queries, seconds)
    finally:
        torch.set_float32_matmul_precision("highest")


def product_ms(rows: Tensor, queries: Tensor, seconds: float) -> float:
    """cuBLAS alone: the queries are on the card already, and nothing is selected or fetched."""
    resident = queries.to("cuda", rows.dtype)
    return time_on_card_ms(lambda: torch.mm(resident, rows.t()), seconds)


@dataclass(frozen=True)
class Ceilings:
    bytes_per_ms: float
    int8_operations_per_ms: float


def measure_ceilings(seconds: float) -> Ceilings:
    """Tensor cores take int8 at twice their f16 rate, which cuBLAS's own int8 may not reach."""
    side = 8192
    values = torch.randn(1 << 30, device="cuda")
    halves = values[: 2 * side * side].half().view(2, side, side)
    codes = (36 * halves).clamp(-127, 127).to(torch.int8)
    product = min(
        time_on_card_ms(lambda: torch._int_mm(codes[0], codes[1].t()), seconds),
        time_on_card_ms(lambda: torch.mm(halves[0], halves[1].t()), seconds) / 2,
    )
    return Ceilings(values.nbytes / time_on_card_ms(values.sum, seconds), 2 * side**3 / product)
