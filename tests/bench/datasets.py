"""Rows and queries for the benchmarks, made on the card a chunk at a time from fixed seeds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHUNK_VALUES = 1 << 26
QUERY_SEED, CENTRE_SEED, FIRST_ROW_SEED = 1, 2, 3

Maker = Callable[[int, int, int], Tensor]
"""Takes a count, a dimension and a seed."""


def unit_gaussian(count: int, dim: int, seed: int) -> Tensor:
    generator = torch.Generator(DEVICE).manual_seed(seed)
    values = torch.randn(count, dim, generator=generator, device=DEVICE)
    return torch.nn.functional.normalize(values, dim=1)


def varied_norms(count: int, dim: int, seed: int) -> Tensor:
    generator = torch.Generator(DEVICE).manual_seed(~seed)
    exponents = 2 * torch.rand(count, 1, generator=generator, device=DEVICE) - 1
    return unit_gaussian(count, dim, seed) * 10**exponents


def clusters(centres: int, radius: float) -> Maker:
    def make(count: int, dim: int, seed: int) -> Tensor:
        generator = torch.Generator(DEVICE).manual_seed(~seed)
        chosen = torch.randint(centres, (count,), generator=generator, device=DEVICE)
        middles = unit_gaussian(centres, dim, CENTRE_SEED)
        return middles[chosen] + radius * unit_gaussian(count, dim, seed)

    return make


def mostly_copies(originals: int, share: float) -> Maker:
    def make(count: int, dim: int, seed: int) -> Tensor:
        generator = torch.Generator(DEVICE).manual_seed(seed + (1 << 20))
        is_copy = torch.rand(count, 1, generator=generator, device=DEVICE) < share
        copies = clusters(originals, 0)(count, dim, seed)
        return torch.where(is_copy, copies, unit_gaussian(count, dim, seed))

    return make


@dataclass(frozen=True)
class Generated:
    count: int
    dim: int
    make: Maker = unit_gaussian

    def chunks(self) -> Iterator[Tensor]:
        step = CHUNK_VALUES // self.dim
        for nth, first in enumerate(range(0, self.count, step)):
            yield self.make(min(step, self.count - first), self.dim, FIRST_ROW_SEED + nth)

    def queries(self, count: int) -> Tensor:
        return self.make(count, self.dim, QUERY_SEED)


class Loaded:
    def __init__(self, rows: Path, queries: Path) -> None:
        self.rows, self.query_file = np.load(rows, mmap_mode="r"), queries
        self.count, self.dim = self.rows.shape

    def chunks(self) -> Iterator[Tensor]:
        step = CHUNK_VALUES // self.dim
        for first in range(0, self.count, step):
            yield torch.tensor(self.rows[first : first + step], device=DEVICE)

    def queries(self, count: int) -> Tensor:
        return torch.tensor(np.resize(np.load(self.query_file), (count, self.dim)), device=DEVICE)


@dataclass(frozen=True)
class Grown:
    """Any number of unit rows with the mean, the covariance and the clusters of some real ones.

    Each is a real row, blended in equal parts with noise that has the real rows' covariance. The
    queries are the real ones.
    """

    real: Loaded
    count: int

    @property
    def dim(self) -> int:
        return int(self.real.dim)

    def chunks(self) -> Iterator[Tensor]:
        real = torch.cat(list(self.real.chunks()))
        sample = real[:: 1 + real.numel() // CHUNK_VALUES].double()
        variances, axes = torch.linalg.eigh(sample.t().cov())
        mean, colouring = sample.mean(0).float(), (axes * variances.clamp(min=0).sqrt()).t().float()
        generator = torch.Generator(DEVICE).manual_seed(FIRST_ROW_SEED)
        step = CHUNK_VALUES // self.dim
        for first in range(0, self.count, step):
            count = min(step, self.count - first)
            parents = real[torch.randint(len(real), (count,), generator=generator, device=DEVICE)]
            noise = torch.randn(count, self.dim, generator=generator, device=DEVICE) @ colouring
            yield torch.nn.functional.normalize(mean + (parents - mean + noise) * 0.5**0.5, dim=1)

    def queries(self, count: int) -> Tensor:
        return self.real.queries(count)


Dataset = Generated | Loaded | Grown
