"""Filtered search in PyTorch, with the rows and their attributes on the device already.

It is spared what akin is not: its ids are row numbers, its attributes are numbers with a bit for
each tag, and its scores are rounded to float16.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from datasets import DEVICE
from filter_rows import CHUNK_ROWS, TENANTS, Condition
from torch import Tensor
from torch_peers import best_by_groups, best_of_all

Way = Callable[[], list[Tensor]]
"""Returns the best scores and their rows, in host memory."""


class Peer:
    """Each search returns the ways in which it can be written. The quickest of a name counts."""

    def __init__(self, rows: Any, columns: Mapping[str, Any], k: int) -> None:
        self.k = k
        self.rows = torch.empty(rows.shape, dtype=torch.half, device=DEVICE)
        for first in range(0, len(rows), CHUNK_ROWS):
            self.rows[first : first + CHUNK_ROWS] = torch.from_numpy(rows[first:][:CHUNK_ROWS])
        self.columns = {name: on_device(column) for name, column in columns.items()}

    def scores(self, queries: Any, rows: Tensor) -> Tensor:
        return torch.mm(on_device(queries).half(), rows.t())

    def scanning(self, queries: Any, strike: Callable[[Tensor], Tensor]) -> list[tuple[str, Way]]:
        def way(select: Callable[[Tensor, int], list[Tensor]]) -> Way:
            return lambda: select(strike(self.scores(queries, self.rows)), self.k)

        return [("PyTorch", way(best_of_all)), ("PyTorch", way(best_by_groups))]

    def best_among(self, scores: Tensor, rows: Tensor) -> list[Tensor]:
        best = torch.topk(scores, min(self.k, len(rows)))
        return [best.values.to("cpu"), rows[best.indices].to("cpu")]

    def unfiltered(self, queries: Any) -> list[tuple[str, Way]]:
        return self.scanning(queries, lambda scores: scores)

    def filtered(self, queries: Any, condition: Condition) -> list[tuple[str, Way]]:
        def strike(scores: Tensor) -> Tensor:
            return torch.where(condition.mask(self.columns), scores, -math.inf)

        def gather() -> list[Tensor]:
            rows = condition.mask(self.columns).nonzero()[:, 0]
            return self.best_among(self.scores(queries, self.rows[rows]), rows)

        return [*self.scanning(queries, strike), ("gathering first", gather)]

    def each_equal(self, queries: Any, name: str, values: Any) -> list[tuple[str, Way]]:
        column = self.columns[name]

        def strike(scores: Tensor) -> Tensor:
            return scores.masked_fill_(column != on_device(values)[:, None], -math.inf)

        def gather() -> list[Tensor]:
            own = on_device(values)
            is_wanted = torch.zeros(TENANTS, dtype=torch.bool, device=DEVICE)
            rows = is_wanted.index_fill_(0, own.long(), True)[column].nonzero()[:, 0]
            scores = self.scores(queries, self.rows[rows])
            scores.masked_fill_(column[rows] != own[:, None], -math.inf)
            return self.best_among(scores, rows)

        return [*self.scanning(queries, strike), ("gathering first", gather)]

    def excluding(self, queries: Any, rows: Any) -> list[tuple[str, Way]]:
        return self.scanning(queries, lambda scores: scores.scatter_(1, on_device(rows), -math.inf))


def on_device(array: Any) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)
