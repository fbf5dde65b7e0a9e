"""The calls that every index has. They leave the meaning of labels to the kind of index."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._inputs import Vectors, tensor_of
from .._tensors import Array, widen
from ..blocking import Client
from ..errors import NotFoundError
from ..results import Results, Rows
from ._errors import ShapeError, UnknownLabelError, UsageError, missing
from ._labels import IDS_AT_ONCE, Labels, in_runs
from ._selectors import (
    IDSelector,
    IDSelectorBatch,
    SearchParameters,
    filter_of,
    label_array_of,
    listed_labels,
)

METRIC_INNER_PRODUCT, METRIC_L2 = 0, 1
_FARTHEST = float(np.finfo(np.float32).max)
_MOST_K = 100_000
_ROOT_ERROR = 1e-6  # Well above the relative error of a rounded root's square.
_VALUES_AT_ONCE = 1 << 20


def _query_numbers(results: Results) -> Array:
    return np.repeat(np.arange(len(results)), results.counts)


def _squared_distances(client: Client, name: str, queries: Array, results: Results) -> Array:
    """The daemon's score is the root, rounded to float32, and squaring that misses by a bit or two:
    2 comes back as 1.9999999. So the squares are summed anew from the hits' vectors, in float64.
    A row that another client has since removed or replaced keeps its score's square.
    """
    rough = np.square(results.scores, dtype=np.float64)
    squares, owners = rough.copy(), _query_numbers(results)
    # Sorting lets a row that many queries have hit be fetched once.
    by_id = np.argsort(results.ids)
    step = min(_VALUES_AT_ONCE // queries.shape[1], IDS_AT_ONCE)
    for start in range(0, len(by_id), step):
        hits = by_id[start : start + step]
        ids, places = np.unique(results.ids[hits], return_inverse=True)
        with contextlib.suppress(NotFoundError):
            rows = client.get(name, ids, attributes=False).vectors
            gaps = np.subtract(rows[places], queries[owners[hits]], dtype=np.float64)
            squares[hits] = np.einsum("ij,ij->i", gaps, gaps)
    is_same_row = np.abs(squares - rough) <= _ROOT_ERROR * rough
    return np.where(is_same_row, squares, rough).astype(np.float32)


def _filled(out: Array | None, values: Array) -> Array:
    """FAISS lets the caller give the array for a result."""
    if out is None:
        return values
    if out.shape != values.shape:
        raise ShapeError(f"the array for the result has the shape {out.shape}, not {values.shape}")
    out[...] = values
    return out


class Index:
    """What IndexFlat and IndexIDMap have in common.

    As in FAISS, setting an unknown attribute such as `nprobe` is an error, and no silent no-op.
    """

    __slots__ = ("__weakref__", "_d", "_metric", "client", "is_trained", "name", "verbose")

    _has_own_labels = False

    def __init__(self, d: int, metric: int, client: Client, name: str) -> None:
        self._d, self._metric = d, metric
        self.client, self.name = client, name
        self.is_trained, self.verbose = True, False

    @property
    def d(self) -> int:
        return self._d

    @property
    def metric_type(self) -> int:
        return self._metric

    @property
    def ntotal(self) -> int:
        return self.client.info(self.name).rows

    def train(self, x: Vectors) -> None:
        """A flat index learns nothing."""

    def add(self, x: Vectors) -> None:
        raise UsageError("add does not make sense with an IndexIDMap; use add_with_ids")

    def add_with_ids(self, x: Vectors, ids: Iterable[int]) -> None:
        raise UsageError("add_with_ids is not implemented for a flat index; use an IndexIDMap")

    def reset(self) -> None:
        self.client.delete(self.name, where={})

    def search(
        self,
        x: Vectors,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Array | None = None,
        I: Array | None = None,  # noqa: E741
    ) -> tuple[Array, Array]:
        """Return distances and labels as [queries, k]. L2 distances are squared.

        A missing hit has the label -1, and the worst distance that float32 holds.
        """
        distances, labels, _ = self._nearest(x, k, params)
        return _filled(D, distances), _filled(I, labels)

    def range_search(
        self, x: Vectors, thresh: float, *, params: SearchParameters | None = None
    ) -> tuple[Array, Array, Array]:
        """Return lims, distances and labels of all that is strictly nearer than `thresh`.

        Those of query i lie from lims[i] to lims[i + 1], in the order in which they were added.
        """
        is_l2 = self.metric_type == METRIC_L2
        radius = np.float32(np.clip(float(thresh), -_FARTHEST, _FARTHEST))
        edge = np.sqrt(max(float(radius), 0)) * (1 + _ROOT_ERROR) if is_l2 else radius
        results, distances, labels = self._find(x, params, threshold=float(edge))
        owners = _query_numbers(results)
        hits = np.flatnonzero(distances < radius if is_l2 else distances > radius)
        hits = hits[np.lexsort([self._insertion_order(results.ids, labels)[hits], owners[hits]])]
        lims = np.searchsorted(owners[hits], np.arange(len(results) + 1)).astype(np.uint64)
        return lims, distances[hits], labels[hits]

    def assign(self, x: Vectors, k: int, labels: Array | None = None) -> Array:
        return self.search(x, k, I=labels)[1]

    def search_and_reconstruct(
        self,
        x: Vectors,
        k: int,
        *,
        params: SearchParameters | None = None,
        D: Array | None = None,
        I: Array | None = None,  # noqa: E741
        R: Array | None = None,
    ) -> tuple[Array, Array, Array]:
        """Also return the hits' vectors as [queries, k, d], with NaN for a missing one."""
        distances, labels, ids = self._nearest(x, k, params)
        vectors = np.full((*labels.shape, self.d), np.nan, np.float32)
        vectors[np.abs(distances) != _FARTHEST] = self._vectors(ids)
        return _filled(D, distances), _filled(I, labels), _filled(R, vectors)

    def reconstruct(self, key: int, x: Array | None = None) -> Array:
        return _filled(x, self.reconstruct_batch([key])[0])

    def reconstruct_n(self, n0: int = 0, ni: int = -1, x: Array | None = None) -> Array:
        return self.reconstruct_batch(np.arange(n0, self.ntotal if ni == -1 else n0 + ni), x)

    def reconstruct_batch(self, key: Iterable[int], x: Array | None = None) -> Array:
        return _filled(x, self._vectors(self._labels().to_ids(label_array_of(key, "keys"))))

    def remove_ids(self, x: IDSelector | Iterable[int]) -> int:
        """Return how many rows went."""
        selector = IDSelectorBatch(x) if isinstance(x, Iterable | int | np.integer) else x
        labels = self._labels()
        if (listed := listed_labels(selector)) is not None:  # A list of ids may have any length.
            return self.client.delete(self.name, labels.all_ids(listed)).deleted
        return self.client.delete(self.name, where=filter_of(selector, labels)).deleted

    def merge_from(self, otherIndex: Index, add_id: int = 0) -> None:
        """Move the other index's rows to the end of this one, with `add_id` added to own labels."""
        other, has_labels = otherIndex, self._has_own_labels
        form = self.d, self.metric_type, has_labels
        if form != (other.d, other.metric_type, other._has_own_labels):
            raise UsageError("only indexes of the same kind, dimension and metric can be merged")
        if other.name == self.name:
            raise UsageError(f'both indexes are the collection "{self.name}"')
        if add_id and not has_labels:
            raise UsageError("a flat index has no labels of its own, so add_id must be 0")
        ids, rows = other._rows()
        rows.ids += add_id
        self._add_rows(rows)
        other.client.delete(other.name, ids)  # Rows that were added meanwhile stay.

    def _labels(self) -> Labels:
        raise NotImplementedError

    def _forget_labels(self) -> None:
        pass

    def _add_rows(self, rows: Rows) -> None:
        self.add(rows.vectors)

    def _insertion_order(self, ids: Array, labels: Array) -> Array:
        """Return numbers by which those rows sort as they were added."""
        return labels

    def _rows(self, vectors: bool = True) -> tuple[Array, Rows]:
        """Return all rows' ids, and the rows with labels in their place."""
        while True:
            rows = self.client.export(self.name, vectors=vectors, attributes=False)
            if (labels := self._labels().from_ids(rows.ids)) is not None:
                return rows.ids, Rows(labels.copy(), rows.vectors, None)
            self._forget_labels()

    def _checked(self, x: Vectors, what: str) -> Array:
        tensor = tensor_of(x, what)
        if len(tensor) and tensor.dim != self.d:
            raise ShapeError(f"the {what} have {tensor.dim} dimensions, but the index has {self.d}")
        return widen(tensor.values, tensor.type).reshape(len(tensor), self.d)

    def _vectors(self, ids: Array) -> Array:
        try:
            parts = [self.client.get(self.name, run, attributes=False) for run in in_runs(ids)]
        except NotFoundError as error:
            raise UnknownLabelError(str(error)) from None
        return np.concatenate([part.vectors for part in parts], dtype=np.float32)

    def _nearest(
        self, x: Vectors, k: int, params: SearchParameters | None
    ) -> tuple[Array, Array, Array]:
        """Return distances and labels as `search` does, and the hits' ids."""
        if k < 1:
            raise ShapeError(f"k is {k}, but must be at least 1")
        most = k if k <= _MOST_K else min(k, self.ntotal or 1)
        results, distances, labels = self._find(x, params, k=most)
        ids, is_l2 = results.ids, self.metric_type == METRIC_L2
        if is_l2:  # Two squares may differ where their rounded roots do not.
            order = np.lexsort([distances, _query_numbers(results)])
            distances, labels, ids = distances[order], labels[order], ids[order]
        is_hit = np.arange(k) < results.counts[:, None]
        all_distances = np.full(is_hit.shape, _FARTHEST if is_l2 else -_FARTHEST, np.float32)
        all_labels = np.full(is_hit.shape, -1, np.int64)
        all_distances[is_hit], all_labels[is_hit] = distances, labels
        return all_distances, all_labels, ids

    def _find(
        self, x: Vectors, params: SearchParameters | None, **reach: Any
    ) -> tuple[Results, Array, Array]:
        """Return the hits, and their distances and labels."""
        queries = self._checked(x, "queries")
        while True:
            where = filter_of(params.sel, self._labels()) if params and params.sel else None
            results = self.client.search(self.name, queries, where=where, **reach)
            if (labels := self._labels().from_ids(results.ids)) is not None:
                break
            self._forget_labels()
        if self.metric_type != METRIC_L2:
            return results, results.scores, labels
        # The daemon rounds the queries in the same way.
        rounded = queries.astype(np.float32, copy=False)
        return results, _squared_distances(self.client, self.name, rounded, results), labels

    if not TYPE_CHECKING:  # A type checker would take any name for a known one.

        def __getattr__(self, name: str) -> NoReturn:
            raise missing(f"{type(self).__name__}.{name}")
